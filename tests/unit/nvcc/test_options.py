"""What setup.py files that were written for CUDA ask for."""

import shlex

import pytest

from gfxforge.hipcc.programs import DriverError
from gfxforge.nvcc import options, switches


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
    assert options.translate(shlex.split(given)) == passed_on.split()


def test_switches_get_the_value_that_the_script_compares_with():
    script = """
        os.getenv("MY_FORCE_BUILD", "FALSE") == "TRUE"
        os.environ.get('WITH_CUDA', '0').lower() in ('yes', 'on')
        if os.environ.get("BUILD_CUDA_EXT", "0") == "0": pass
        os.getenv("MY_SKIP_BUILD_CUDA"), os.getenv("FORCE_ONLY_CPU"), os.environ["CUDA_HOME"]
    """
    expected = {"FORCE_CUDA": "1", "MY_FORCE_BUILD": "TRUE", "WITH_CUDA": "yes", "BUILD_CUDA_EXT": "1"}
    assert switches.switched_on(script) == expected


def test_code_for_nvidias_driver_is_our_lack():
    with pytest.raises(DriverError, match="unsupported: the option --ptx"):
        options.translate(["--ptx", "k.cu"])


def test_only_the_projects_own_options_count_as_help():
    given = "--expt-relaxed-constexpr --compiler-options -fPIC -O3 --use_fast_math -DX -std=c++17"
    assert options.beyond_hipcc(given.split()) == ["--use_fast_math"]
