"""What setup.py files that were written for CUDA ask for."""

import shlex
import shutil

import pytest

from gfxforge.hipcc import isolation, nvcc_flags, switches


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("-gencode arch=compute_80,code=sm_80 -O3 -gencode=arch=compute_90,code=sm_90 -arch=sm_70", "-O3"),
        ("--expt-relaxed-constexpr --threads 4 -lineinfo --ptxas-options=-v -Xptxas -O3", "-gline-tables-only"),
        (
            "--fmad false --ftz true -rdc=false --default-stream legacy",
            "-ffp-contract=off -fgpu-flush-denormals-to-zero",
        ),
        (
            "-x cu -dc --std c++17 --include-path a,b -isystem=c -t4",
            "-x hip -fgpu-rdc -c -std=c++17 -Ia -Ib -isystem c",
        ),
        ("-Werror cross-execution-space-call -Werror=all-warnings -Werror -Wall", "-Werror -Wall"),
        ("-Xcompiler=-Wl,-z,defs -Xlinker=-rpath,x", "-Wl,-z,defs -Wl,-rpath,x"),
        ("""-Xcompiler -Wall,-fPIC --compiler-options "'-g'" '-Xcompiler -pipe'""", "-Wall -fPIC -g -pipe"),
        ("--use_fast_math", "-fgpu-flush-denormals-to-zero -fgpu-approx-transcendentals"),
        ("--fmad=false -Xclang -t -Xlinker -G -DG=t", "-ffp-contract=off -Xclang -t -Xlinker -G -DG=t"),
    ],
)
def test_nvccs_options_are_translated_or_dropped(given, passed_on):
    assert nvcc_flags.translate(shlex.split(given)) == passed_on.split()


def test_switches_get_the_value_that_the_script_compares_with():
    script = """
        os.getenv("MY_FORCE_BUILD", "FALSE") == "TRUE"
        os.environ.get('WITH_CUDA', '0').lower() in ('yes', 'on')
        if os.environ.get("BUILD_CUDA_EXT", "0") == "0": pass
        os.getenv("MY_SKIP_BUILD_CUDA"), os.getenv("FORCE_ONLY_CPU"), os.environ["CUDA_HOME"]
    """
    expected = {"FORCE_CUDA": "1", "MY_FORCE_BUILD": "TRUE", "WITH_CUDA": "yes", "BUILD_CUDA_EXT": "1"}
    assert switches.switched_on(script) == expected


def test_only_a_script_that_knows_no_rocm_is_shown_a_cuda_home():
    assert switches.knows_only_cuda("assert CUDA_HOME is not None")
    assert not switches.knows_only_cuda("home = CUDA_HOME or ROCM_HOME")
    assert not switches.knows_only_cuda("setup(name='plain')")


def test_the_machines_own_toolkits_are_hidden_and_its_other_programs_are_not(tmp_path):
    for name in ("bin/nvcc", "bin/git", "cuda/cuda_runtime.h", "eigen/Core"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    given = {"PATH": f"{tmp_path}/bin", "CPATH": f"{tmp_path}/cuda:{tmp_path}/eigen", "CUDA_HOME": "/x", "MINE": "1"}
    seen = isolation.isolated(given, tmp_path / "links")
    assert shutil.which("git", path=seen["PATH"])
    assert not shutil.which("nvcc", path=seen.pop("PATH"))
    assert seen == {"CPATH": f"{tmp_path}/eigen", "MINE": "1"}
