import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge.extensions import compiled
from gfxforge.extensions.conditionals import reachable
from gfxforge.extensions.portability import MAX_PER_RULE, cuda_version_guards, scan

PTX = 'asm volatile("ex2.approx.f32 %0, %1;" : "=f"(y) : "f"(x));'


def found(tmp_path, text):
    (tmp_path / "a.cu").write_bytes(text.encode())
    return [(finding.code, finding.message.split(": ")[0]) for finding in scan(tmp_path)]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (PTX, "inline-ptx"),
        ('asm(\n  "{\\n"\n  ".reg .pred p;\\n"\n);', "inline-ptx"),
        ('__asm__("mov.u32 %0, %%laneid;" : "=r"(lane));', "inline-ptx"),
        ('#include "cutlass/gemm/device/gemm.h"', "cutlass"),
        ("#  include <cute/tensor.hpp>", "cutlass"),
        ("#include <cudnn.h>", "cudnn"),
        ("CHECK(cudnnCreate(&handle));", "cudnn"),
        ("#include <mma.h>", "cuda-only-header"),
        ("#define WARP_SIZE 32", "assumes-32-lanes"),
        ("constexpr int kWarpSize = 32;", "assumes-32-lanes"),
        ("int l = threadIdx.x % 32;", "assumes-32-lanes"),
        ("int warp = index >> 5;", "assumes-32-lanes"),
        ("v += __shfl_down_sync(0xffffffff, v, 16);", "assumes-32-lanes"),
        ("unsigned votes = __ballot(x);", "assumes-32-lanes"),
    ],
)
def test_each_kind_is_named_with_file_and_line(tmp_path, line, code):
    assert found(tmp_path, f"\ufeff/* one\r\n   two */\r\n{line}\r\n") == [(code, "a.cu:3")]


@pytest.mark.parametrize(
    "text",
    [
        f"// {PTX}\n/* #include <cudnn.h> */",
        'asm volatile("v_exp_f32 %0, %1" : "=v"(y) : "v"(x));',
        'asm volatile("" ::: "memory");',
        'puts("http://example.org"); int lane = threadIdx.x % warpSize; int tile = n / 32;',
        "v = __shfl_down_sync(0xffffffffffffffffull, v, 16);",
        f"#ifndef USE_ROCM\n{PTX}\n#endif",
        f"#if defined(__HIP_PLATFORM_AMD__) || OTHER\n#else\n{PTX}\n#endif",
        f"#if defined(__CUDA_ARCH__) && FAST\n#if 1\n{PTX}\n#endif\n#endif",
        f"#if __CUDA_ARCH__ >= 800\n{PTX}\n#endif",
        f"#if FAST\n#elif USE_ROCM\n#else\n{PTX}\n#endif",
    ],
)
def test_portable_and_unreachable_code_raises_nothing(tmp_path, text):
    assert found(tmp_path, text) == []


@pytest.mark.parametrize("guard", ["#if FAST", "#if !defined(__CUDA_ARCH__) || X", "#if 0\n#else", "#ifdef X\n#endif"])
def test_a_guard_that_hip_may_pass_hides_nothing(tmp_path, guard):
    assert [code for code, _ in found(tmp_path, f"{guard}\n{PTX}\n#endif")] == ["inline-ptx"]


def test_a_long_list_is_cut_short(tmp_path):
    findings = found(tmp_path, f"{PTX}\n" * (MAX_PER_RULE + 7))
    assert len(findings) == MAX_PER_RULE + 1
    assert "7 more" in findings[-1][1]


@settings(derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(["#if ", "#else", "#endif", "#elif ", "\n", "/*", "*/", "//", '"', "(", "!", "0", "x"]))
)
def test_line_numbers_survive_any_text(pieces):
    text = "".join(pieces)
    assert reachable(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("{\n#if __CUDA_ARCH__ >= 600\n  y = 2;\n#endif", ["a.cu:2"]),
        ("#ifdef __CUDA_ARCH__\n  y = 2;\n#else\n  y = 3;\n#endif", []),
        ("#if __CUDA_ARCH__ >= 600 || defined(USE_ROCM)\n  y = 2;\n#endif", []),
        ("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n__device__ void f() { y = 2; }\n#endif", []),
    ],
)
def test_a_guard_that_leaves_a_hip_compile_nothing_is_named(tmp_path, text, lines):
    assert found(tmp_path, text) == [("cuda-arch-guard", line) for line in lines]


def test_python_that_loads_its_kernels_for_cuda_alone_is_named(tmp_path):
    (tmp_path / "cuda.py").write_text("import torch\nif torch.version.cuda is not None:\n    import _C")
    (tmp_path / "both.py").write_text("if torch.version.cuda or torch.version.hip:\n    import _C")
    assert [finding.message.partition(": ")[0] for finding in cuda_version_guards(tmp_path)] == ["cuda.py:2"]


def test_a_comment_silences_its_own_line_or_the_next(tmp_path):
    lines = [
        f"{PTX} // gfxforge: ignore",
        PTX,
        "// gfxforge: ignore[inline-ptx]",
        PTX,
        f"{PTX} // gfxforge: ignore[cudnn]",
    ]
    assert [place for _, place in found(tmp_path, "\n".join(lines))] == ["a.cu:2", "a.cu:5"]


def test_only_what_the_rocm_build_reaches_is_scanned(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "a.cu").write_text('#include <both.h>\n#ifndef USE_ROCM\n#include "nvidia.h"\n#endif')
    for name in ("include/both.h", "nvidia.h", "hopper.cu"):
        (tmp_path / name).write_text(PTX)
    (tmp_path / "record").write_text(json.dumps([str(tmp_path / "a.cu"), "include"]))
    files = compiled.files(tmp_path / "record", tmp_path)
    assert [finding.message.partition(":")[0] for finding in scan(tmp_path, files)] == ["include/both.h"]
