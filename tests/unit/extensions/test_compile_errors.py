"""Whose fault a failed compile is, and which of the project's lines it names."""

import pytest

from gfxforge import matrix
from gfxforge.extensions.compile_errors import CompileErrors
from gfxforge.extensions.compiles import Compiles


@pytest.fixture
def explain(tmp_path):
    def explained(output, stock=False, source="\n" * 20):
        (tmp_path / "k.cu").write_text(source)
        compiles = Compiles(errors=[output], live={"k.cu": [(1, 20)]})
        findings, is_ours = CompileErrors(tmp_path, compiles, matrix.load().architectures["gfx942"], stock).explained()
        return "\n".join(f"[{finding.code}] {finding.message} {finding.fix}" for finding in findings), is_ours

    return explained


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("k.cu:1:10: fatal error: 'rccl/rccl.h' file not found", "no header rccl/rccl.h"),
        ("k.cpp:1:10: fatal error: cuda/ptx: No such file or directory", "no header cuda/ptx"),
        ("k.cu:1:10: fatal error: 'optix.h' file not found", "no header optix.h"),
        ("k.cu:1:9: error: initialization is not supported for __shared__ variables", "nvcc lets this pass"),
        ("k.cu:1:10: fatal error: 'cutlass/gemm/device/gemm.h' file not found", "[cutlass] k.cu:1: it uses CUTLASS"),
        ("k.cu:2:10: fatal error: 'cudnn.h' file not found", "[cudnn] k.cu:2: it uses cuDNN"),
        ("k.cu:4:3: error: use of undeclared identifier '__pm0'", "k.cu:4: gfxforge cannot build it"),
        ("k.cu:4:3: error: use of undeclared identifier 'cudaInitDevice'; did you mean 'hipSetDevice'?", "cudaInit"),
        ("k.cu:4:3: error: no member named 'cuTensorMapEncodeTiled' in the global namespace", "cuTensorMapEncodeTiled"),
        ("k.h:4:3: error: \u2018CUtensorMap\u2019 does not name a type", "translate CUtensorMap"),
        ("k.h:4:3: error: 'cuKernelSetAttribute' was not declared; did you mean 'hipKernelGetAttribute'?", "KernelSet"),
        ("k.h:3:3: error: decltype fails\nk.h:4:3: error: '::cuGreenCtxCreate' has not been declared", "Green"),
        ("k.cu:4:9: error: no member named 'this_cluster' in namespace 'cooperative_groups'", "::this_cluster"),
        ("clang++: error: unknown argument: '--new-in-cuda'", "option '--new-in-cuda'"),
        ("fatal: unable to access 'x': Could not resolve host: example.org", "cannot be reached"),
        ("k.cu:1:1: error: x\ngfxforge compiler: unsupported: `span` may clash with C++20's", "rocm71-torch210"),
        ("prefix/rocm/libexec/nvcc/include/mma.h:9:5: error: no viable conversion", "its header mma.h"),
    ],
)
def test_what_the_layer_lacks_is_named(explain, output, named):
    said, is_ours = explain(output)
    assert is_ours and named in said


@pytest.mark.parametrize(
    "output",
    [
        "k.cu:1:10: fatal error: 'mine.h' file not found",
        "k.cu:4:3: error: use of undeclared identifier 'cudaMaloc'; did you mean 'hipMalloc'?",
        "k.cu:4:3: error: use of undeclared identifier '__synthreads'; did you mean '__syncthreads'?",
        "k.cu:4:3: error: expected ';'\nk.cu:9:3: error: use of undeclared identifier 'cudaInitDevice'",
        "prefix/rocm/libexec/nvcc/include/warp.h:9:5: error: static assertion failed: the width is no power of 2",
        "k.cpp:4:3: error: 'cursor' was not declared in this scope",
        "k.cu:4:3: error: no member named 'cudaStream' in 'Mine'",
    ],
)
def test_the_projects_own_errors_are_left_to_it(explain, output):
    assert not explain(output)[1]


@pytest.mark.parametrize(
    ("output", "is_ours"),
    [
        ("k.cu:4:3: error: use of undeclared identifier 'cudaInitDevice'", False),
        ("k.cu:1:10: fatal error: 'cudnn.h' file not found", False),
        ("k.cu:1:10: fatal error: 'rccl/rccl.h' file not found", True),
    ],
)
def test_with_amds_tools_only_a_missing_part_of_rocm_is_ours(explain, output, is_ours):
    assert explain(output, stock=True)[1] == is_ours


def test_an_error_in_a_copy_of_cutlass_names_the_projects_include(explain):
    output = "In file included from k.cu:2:\nthird_party/cutlass/include/cute/arch/mma.hpp:9:1: error: no such thing"
    said, is_ours = explain(output, source="\n#include <cute/tensor.hpp>")
    assert is_ours and "[cutlass] k.cu:2:" in said


@pytest.mark.parametrize(
    "output",
    [
        "In file included from k.cu:1:\nprefix/a.h:9:5: error: bad\nk.cu:3:2: note: instantiated here",
        "In file included from prefix/b.h:7,\n                 from k.cu:3:\nprefix/a.h:9:5: error: bad",
        "prefix/a.h: In instantiation of 'f':\nk.cu:3:2:   required from here\nprefix/a.h:9:5: error: bad",
    ],
)
def test_the_projects_line_comes_before_a_headers(explain, output):
    assert explain(output, source="\n\n  f(x);")[0].startswith("[build-failed] k.cu:3: bad\n    f(x);\n  (met inside")


@pytest.mark.parametrize(
    ("error", "helps"), [("The mask must be a 64-bit integer.", True), ("'f' needs target feature gfx11-insts", False)]
)
def test_the_layer_is_offered_only_where_it_would_help(explain, error, helps):
    assert ("--as-cuda" in explain(f"k.cu:1:1: error: {error}", stock=True)[0]) == helps
