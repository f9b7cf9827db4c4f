"""A prefix for a real card, on the emulated one. Its wheels are stand-ins that hold Debian's HIP and rocBLAS."""

import shutil

import pytest

from support.commands import gfxforge, run
from support.environments import codes, make_environment, make_suite, run_suites, site_packages

pytestmark = pytest.mark.full

# By the SONAME, the name of each file and its folder: see support/stand_in_stacks.py.
LAYOUTS = {
    "pytorch.org": lambda soname: ("torch/lib", soname.rpartition(".")[0]),
    "amd": lambda soname: ("_rocm_sdk_libraries/lib" if "blas" in soname else "_rocm_sdk_core/lib", soname),
}
LIBRARIES = {
    "libhsa-runtime64.so.1": None,
    "libamd_comgr.so.3": "lib",
    "libamdhip64.so.7": "lib/gfx-hip-amd",
    "librocblas.so.5": "lib",
}
# As the vendor's does on a machine with no driver.
HSA = "int hsa_init() { return 0x1008; }"
PRODUCT = """
import torch
def test_product():
    for card in range(torch.cuda.device_count()):
        assert torch.product(card, [1, 2, 3, 4], [5, 6, 7, 8]) == [19, 22, 43, 50]
"""


@pytest.fixture(scope="module", params=LAYOUTS)
def prefix(request, prefix_with, compiler_prefix, cases, tmp_path_factory):
    debian, folder = prefix_with("gfx-hip-amd", "gfx-rocblas"), tmp_path_factory.mktemp("vendor")
    prefix = make_environment(folder / "prefix", torch=(cases / "vendor_torch.py").read_text())
    site, place = site_packages(prefix), LAYOUTS[request.param]
    (site / "torch/version.py").write_text("hip = '7.2'")
    # The prefix's own, as gfx-activation loads it.
    (site / "cxx.pth").write_text(f"import ctypes; ctypes.CDLL({str(debian / 'lib/libstdc++.so.6')!r})")
    # Debian's need LLVM, which a vendor's would have in itself.
    rpath = ":".join(["$ORIGIN", "$ORIGIN/../../_rocm_sdk_core/lib", str(debian / "lib")])
    for soname, source in LIBRARIES.items():
        file = site.joinpath(*place(soname))
        file.parent.mkdir(parents=True, exist_ok=True)
        if source:
            shutil.copy(debian / source / soname, file)
        else:
            (folder / "hsa.c").write_text(HSA)
            compiler = compiler_prefix / "bin/x86_64-conda-linux-gnu-gcc"
            run(compiler, "-shared", "-fPIC", f"-Wl,-soname={soname}", folder / "hsa.c", "-o", file)
        run("patchelf", "--force-rpath", "--set-rpath", rpath, file)
        run("patchelf", *(word for name in LIBRARIES for word in ("--replace-needed", name, place(name)[1])), file)
    (site / place("librocblas.so.5")[0] / "rocblas").symlink_to(debian / "lib/rocblas")
    yield make_suite(prefix, {"backends": ["hardware"]}, test_product=PRODUCT)
    shutil.rmtree(folder)


def test_emulate_runs_the_prefixs_own_libraries(prefix):
    script = "import torch; print(torch.product(1, [1, 2, 3, 4], [0, 1, 1, 0])); print(open('/proc/self/maps').read())"
    shown = gfxforge("emulate", "--prefix", prefix, "--gfx", "gfx942", "--devices", 2, "--", "python", "-c", script)
    assert shown.stdout.startswith("[2.0, 1.0, 4.0, 3.0]\n")
    loaded = set(shown.stdout.split())
    ours = {name: [path.startswith(str(prefix)) for path in loaded if name[:-2] in path] for name in LIBRARIES}
    assert ours == {name: [bool(source)] for name, source in LIBRARIES.items()}


def test_the_suites_run_there_only_if_the_emulator_is_required(prefix, tmp_path):
    assert "no-device" in codes(run_suites(prefix, tmp_path, "--suite=sample", status=3))
    report = run_suites(prefix, tmp_path, "--suite=sample", "--require=emulator", "--gfx=gfx942", "--devices=2")
    assert (report["evidence"], report["emulator_runtime"], report["passed"]) == ("emulated", "amd", 1)
    assert [path.startswith(str(prefix)) for path in report["runtime"] if "amdhip" in path] == [True]


def test_the_card_must_be_known(prefix, tmp_path):
    done = gfxforge("test", "--prefix", prefix, "--require=emulator", cwd=tmp_path, status=2)
    assert "Give --gfx" in done.stderr


def test_a_runtime_that_does_not_start_validates_nothing(tmp_path):
    prefix = make_environment(tmp_path / "prefix")
    (site_packages(prefix) / "torch/lib").mkdir()
    (site_packages(prefix) / "torch/lib/libamdhip64.so").write_text("cut short")
    done = gfxforge("test", "--prefix", prefix, "--require=emulator", "--gfx=gfx942", cwd=tmp_path, status=3)
    assert "libamdhip64.so does not start on the emulated card" in done.stderr
