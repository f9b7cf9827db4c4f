"""What setup.py files that were written for CUDA ask for."""

import shlex

import pytest

from gfxforge.hipcc import nvcc_flags, switches


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("-gencode arch=compute_80,code=sm_80 -O3 -gencode=arch=compute_90,code=sm_90 -arch=sm_70", "-O3"),
        ("--expt-relaxed-constexpr --threads 4 -lineinfo --ptxas-options=-v -Xptxas -O3 -c a.cu", "-c a.cu"),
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
