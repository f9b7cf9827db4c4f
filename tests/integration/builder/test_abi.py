"""The cross-built extension against one that AMD's own toolchain built for a real ROCm PyTorch."""

import re
import zipfile

import pytest
from packaging.version import Version

from gfxforge.core import paths
from gfxforge.formats.elf import read_elf
from support.commands import run
from support.real_wheels import real_wheel

SITE_PACKAGES = "lib/python3.12/site-packages"
# manylinux's list, and the OpenMP runtime that the vendor's wheel bundles.
SYSTEM = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "ld-linux-x86-64.so.2", "libgomp.so.1"}


@pytest.fixture(scope="module")
def library(monai_prefix):
    return monai_prefix() / SITE_PACKAGES / "monai/_C.so"


@pytest.fixture(scope="module")
def ours(library):
    return read_elf(library)


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("amd")
    with zipfile.ZipFile(real_wheel("torch-scatter-rocm")) as wheel:
        return [
            read_elf(folder / wheel.extract(name, folder)) for name in wheel.namelist() if name.endswith("_cuda.so")
        ]


def imports(elf, pattern):
    return {(symbol.name, symbol.version) for symbol in elf.undefined if re.match(pattern, symbol.name)}


def test_it_needs_the_libraries_of_a_rocm_pytorch(ours, theirs):
    needed_by_theirs = {name for elf in theirs for name in elf.needed} - SYSTEM
    assert {"libamdhip64.so.7", "libc10_hip.so"} < needed_by_theirs
    # Theirs is linked with --as-needed and without pybind11; CUDAExtension asks for these two as well.
    assert set(ours.needed) - SYSTEM == needed_by_theirs | {"libtorch_hip.so", "libtorch_python.so"}


def test_its_gpu_side_pytorch_symbols_are_mangled_as_amds(ours, theirs):
    gpu_side = r"_ZNK?(3c10|2at)(4cuda|3hip)"
    assert imports(ours, gpu_side)
    assert imports(ours, gpu_side) <= set().union(*(imports(elf, gpu_side) for elf in theirs))


def test_its_hip_symbols_carry_amds_versions(ours, theirs):
    versions = dict(imports(ours, r"_*hip"))
    real = dict(set().union(*(imports(elf, r"_*hip") for elf in theirs)))
    assert {"hipLaunchKernel", "__hipRegisterFatBinary"} <= versions.keys() & real.keys()
    assert all(versions[name] == real[name] for name in versions.keys() & real.keys())
    assert all(version and version.startswith("hip_") for version in versions.values())


def test_templates_are_mangled_as_by_gcc(compiler_prefix, tmp_path):
    """From version 18 clang spells out the type of such a template argument; PyTorch's libraries do not."""
    (tmp_path / "a.cpp").write_text("""
        #include <type_traits>
        template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0> T *data();
        float *use() { return data<float>(); }
    """)

    def mangled(*compiler):
        run(*compiler, "-c", "a.cpp", cwd=tmp_path)
        return re.search(rb"_Z4data\w+", (tmp_path / "a.o").read_bytes())[0]

    hipcc = (compiler_prefix / "bin/hipcc", "--offload-arch=gfx942")
    assert (
        mangled(*hipcc) == mangled(compiler_prefix / "rocm/bin/gfx-g++") != mangled(*hipcc, "-fclang-abi-compat=latest")
    )


def test_every_pytorch_symbol_is_one_that_pytorch_exports(ours, monai_prefix):
    folders = (monai_prefix() / "lib", monai_prefix() / SITE_PACKAGES / "torch/lib")
    libraries = [
        next(folder / name for folder in folders if (folder / name).exists())
        for name in ours.needed
        if name not in SYSTEM
    ]
    exported = {symbol.name for path in libraries for symbol in read_elf(path).defined}
    wanted = {
        symbol.name for symbol in ours.undefined if not symbol.weak and re.search(r"3c10|2at|5torch", symbol.name)
    }
    assert len(wanted) > 50
    assert wanted <= exported


def test_it_shares_pybind11s_internals_with_pytorch(library, monai_prefix):
    def internals(path):
        return set(re.findall(rb"__pybind11_internals_v\d+_\w+?__", path.read_bytes()))

    assert internals(library) == internals(monai_prefix() / SITE_PACKAGES / "torch/lib/libtorch_python.so")
    assert all(b"_v11_" in name for name in internals(library)) and internals(library)


def test_its_openmp_runtime_is_gccs(ours):
    assert imports(ours, "GOMP_parallel")
    assert not imports(ours, "__kmpc_")
    assert "libgomp.so.1" in ours.needed


@pytest.mark.parametrize(
    ("library_name", "family", "newest"),
    [("libc.so.6", "GLIBC", "2.28"), ("libm.so.6", "GLIBC", "2.28"), ("libstdc++.so.6", "GLIBCXX", "3.4.33")],
)
def test_it_keeps_to_the_floors_that_the_package_declares(ours, library_name, family, newest):
    needed = [name.partition("_")[2] for name in ours.needed_versions[library_name] if name.startswith(f"{family}_")]
    assert max(map(Version, needed)) <= Version(newest)


def test_the_prefixs_libstdcxx_is_loaded_before_a_vendor_library_can_load_an_older_one(monai_prefix):
    maps = run("env", "-i", monai_prefix() / "bin/python", "-c", "print(open('/proc/self/maps').read())").stdout
    assert f"{monai_prefix()}/lib/libstdc++.so.6" in maps


def test_its_run_path_covers_both_vendor_layouts(ours, theirs):
    assert set(theirs[0].runpath) <= set(ours.runpath)
    assert all(entry.startswith("$ORIGIN/") for entry in ours.runpath)
    assert not ours.rpath


def test_no_installed_file_names_the_build_machine(library):
    site = library.parents[1]
    for path in (library, *(file for file in site.glob("monai-*.dist-info/*") if file.is_file())):
        assert not re.search(rb"placehold|/bld/|" + re.escape(bytes(paths.cache_dir("work"))), path.read_bytes()), path
