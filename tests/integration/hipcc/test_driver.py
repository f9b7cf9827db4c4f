"""hipcc as the toolkit installs it."""

import re
import shutil

import pytest
from elftools.elf.elffile import ELFFile

from support.commands import run

SOURCE = """
#include <hip/hip_runtime.h>
#include "factor.h"
__constant__ float bias;
__global__ void scale(float *x) { x[threadIdx.x] = x[threadIdx.x] * FACTOR + bias + OFFSET; }
void launch(float *x) { scale<<<1, 64>>>(x); }
"""


@pytest.fixture
def hipcc(tmp_path, compiler_prefix):
    folder = tmp_path / "a folder"
    folder.mkdir()
    (folder / "a.hip").write_text(SOURCE)
    (folder / "factor.h").write_text("#define FACTOR 3\n")

    def compile_it(*flags, offset=1, prefix=compiler_prefix):
        """Returns the object's sections, and how many passes came from the cache."""
        variables = ["PATH=/usr/bin:/bin", f"CCACHE_DIR={tmp_path}/ccache", "HIPCC_VERBOSE=1"]
        command = [prefix / "rocm/bin/hipcc", "-c", "a.hip", f"-DOFFSET={offset}", *flags]
        hits_before = hits()
        compile_it.log = run("env", "-i", *variables, *command, cwd=folder).stderr
        with (folder / "a.o").open("rb") as file:
            sections = {section.name: section.data() for section in ELFFile(file).iter_sections()}
        return sections, hits() - hits_before

    def hits():
        statistics = run(compiler_prefix / "bin/ccache", "-d", tmp_path / "ccache", "--print-stats").stdout
        return int(re.search(r"direct_cache_hit\t(\d+)", statistics)[1])

    compile_it.folder = folder
    return compile_it


@pytest.mark.parametrize("flags", [["-c"], ["-shared", "-fPIC"], ["-shared", "-fPIC", "-fgpu-rdc"]], ids=" ".join)
def test_the_folder_of_a_build_does_not_show_in_the_result(tmp_path, toolkit_prefix, flags):
    """With absolute paths, as CMake calls it."""
    results = []
    for folder in (tmp_path / "here", tmp_path / "over"):
        folder.mkdir()
        (folder / "a.hip").write_text(SOURCE)
        (folder / "factor.h").write_text("#define FACTOR 3\n#define OFFSET 1\n")
        words = ["--offload-arch=gfx942", f"-I{folder}/include", *flags, folder / "a.hip", "-o", folder / "result"]
        env = {"CCACHE_BASEDIR": folder, "CCACHE_DIR": folder / "ccache"}
        run(toolkit_prefix / "bin/hipcc", *words, cwd=folder, env=env)
        # Packaging overwrites the path itself.
        results.append((folder / "result").read_bytes().replace(bytes(folder), b""))
    assert b"__hip_cuid_" in results[0]
    assert results[0] == results[1]


def test_another_architecture_reuses_the_host_side(hipcc):
    first, hits = hipcc("--offload-arch=gfx942")
    assert hits == 0
    second, hits = hipcc("--offload-arch=gfx950")
    assert hits == 1
    assert first[".text"] == second[".text"]
    assert b"gfx950" in second[".hip_fatbin"]
    assert b"gfx942" not in second[".hip_fatbin"]
    assert hipcc("--offload-arch=gfx942,gfx950")[1] == 3


def test_a_changed_header_or_flag_is_never_a_hit(hipcc):
    first, _ = hipcc("--offload-arch=gfx942", "-MMD")
    assert r"a\ folder/factor.h" in (hipcc.folder / "a.d").read_text()
    assert hipcc("--offload-arch=gfx942", offset=2)[1] == 0
    (hipcc.folder / "factor.h").write_text("#define FACTOR 5\n")
    changed, hits = hipcc("--offload-arch=gfx942")
    assert hits == 0
    assert changed[".hip_fatbin"] != first[".hip_fatbin"]


def test_another_compiler_or_device_library_is_never_a_hit(hipcc, compiler_prefix, tmp_path):
    prefix = tmp_path / "prefix"
    run("cp", "-as", compiler_prefix, prefix)
    for own in ("rocm/bin", "rocm/libexec", "rocm/amdgcn"):
        shutil.rmtree(prefix / own)
        shutil.copytree(compiler_prefix / own, prefix / own)

    def hits():
        return hipcc("--offload-arch=gfx942", prefix=prefix)[1]

    assert (hits(), hits()) == (0, 2)
    record = next(prefix.glob("conda-meta/libllvm*"))
    record.rename(record.with_stem(f"{record.stem}1"))
    assert (hits(), hits()) == (0, 2)
    bitcode = prefix / "rocm/amdgcn/bitcode"
    shutil.copy(bitcode / "oclc_finite_only_on.bc", bitcode / "oclc_finite_only_off.bc")
    assert hits() == 0


def test_the_result_is_that_of_a_one_step_compile(hipcc):
    apart, _ = hipcc("--offload-arch=gfx90a,gfx1100")
    # Given a compilation unit ID, the driver leaves everything to clang.
    whole, _ = hipcc("--offload-arch=gfx90a,gfx1100", re.search(r"-cuid=\w+", hipcc.log)[0])
    assert "--offload-host-only" not in hipcc.log
    assert apart[".text"].rstrip(b"\xcc") == whole[".text"]
    assert apart[".hip_fatbin"].rstrip(b"\0") == whole[".hip_fatbin"].rstrip(b"\0")


def test_the_toolkit_reads_nothing_of_the_system(hipcc, compiler_prefix):
    hipcc("--offload-arch=gfx942", "-MD", "-include", "rocprim/rocprim_version.hpp", "-include", "thrust/version.h")
    read = re.findall(r"^ (/\S+)", (hipcc.folder / "a.d").read_text(), re.MULTILINE)
    assert len(read) > 100
    assert all(name.startswith((str(compiler_prefix), str(hipcc.folder.parent))) for name in read)


def test_it_answers_as_hipcc_does(compiler_prefix, tmp_path):
    assert re.match(r"HIP version: 7\.2\.\d+\nclang version 22", run(compiler_prefix / "bin/hipcc", "--version").stdout)
    refusal = run(compiler_prefix / "bin/hipcc", "-c", "a.hip", env={"PYTORCH_ROCM_ARCH": ""}, cwd=tmp_path, status=1)
    assert "no architecture was named" in refusal.stderr
