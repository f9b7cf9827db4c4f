import pytest

from gfxforge.extensions import blame


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("k.cu:1:10: fatal error: 'rccl/rccl.h' file not found", "no header rccl/rccl.h"),
        ("k.cpp:1:10: fatal error: cuda/atomic: No such file or directory", "no header cuda/atomic"),
        ("k.cu:4:3: error: use of undeclared identifier '__cvta_generic_to_shared'", "__cvta_generic_to_shared"),
        ("k.cu:4:3: error: use of undeclared identifier 'cudaInitDevice'", "cudaInitDevice"),
        ("k.cu:4:3: error: use of undeclared identifier 'cudaInitDevice'; did you mean 'hipSetDevice'?", "cudaInit"),
        ("k.cu:4:3: error: no member named 'cuTensorMapEncodeTiled' in the global namespace", "cuTensorMapEncodeTiled"),
        ("k.h:4:3: error: \u2018CUtensorMap\u2019 does not name a type", "CUtensorMap"),
        ("k.h:4:3: error: 'cuKernelSetAttribute' was not declared; did you mean 'hipKernelGetAttribute'?", "KernelSet"),
        (
            "k.h:3:3: error: decltype cannot resolve it\nk.h:4:3: error: '::cuGreenCtxCreate' has not been declared",
            "Green",
        ),
        ("k.cu:4:9: error: no member named 'this_cluster' in namespace 'cooperative_groups'", "::this_cluster"),
        ("clang++: error: unknown argument: '--new-in-cuda'", "--new-in-cuda"),
        ("fatal: unable to access 'x': Could not resolve host: example.org", "cannot be reached"),
        ("k.cu:1:1: error: x\ngfxforge compiler: unsupported: `span` may clash with C++20's", "rocm71-torch210"),
    ],
)
def test_what_gfxforge_lacks_is_named(output, named):
    assert named in " ".join(blame.lack(output))


@pytest.mark.parametrize(
    "output",
    [
        "k.cu:1:10: fatal error: 'mine.h' file not found",
        "k.cu:4:3: error: use of undeclared identifier 'cudaMaloc'; did you mean 'hipMalloc'?",
        "k.cu:4:3: error: expected ';'\nk.cu:9:3: error: use of undeclared identifier 'cudaInitDevice'",
        "prefix/rocm/libexec/nvcc/include/warp.h:9:5: error: static assertion failed: this code uses warpSize",
        "k.cpp:4:3: error: 'cursor' was not declared in this scope",
        "k.cu:4:3: error: no member named 'cudaStream' in 'Mine'",
        "k.cu:4:3: error: invalid input constraint 'f' in asm",
    ],
)
def test_the_projects_own_errors_are_left_to_it(output):
    assert blame.lack(output) is None
