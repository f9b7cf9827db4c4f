import pytest

from gfxforge.hipcc.preamble import macros_before

TORCH = "#include <torch/extension.h>\n"


@pytest.mark.parametrize(
    ("source", "macros"),
    [
        (f"\ufeff/* licence\n*/\r\n// note\n{TORCH}int x;", []),
        (f'#include "hip/hip_runtime.h"\n#include <vector>\n#include <math.h>\n{TORCH}', []),
        ('#include "once.h"\n#include "once.h"\n#include "uses_torch.h"\n', []),
        (f"#define BLOCK \\\n 32\n{TORCH}", ["BLOCK"]),
        ('#include "guarded.h"\n', ["GUARDED_H"]),
        (f"#if 0\n{TORCH}#endif\n", None),
        (f"#ifdef _WIN32\nint x;\n#if A\n#endif\n#else\n#include <Python.h>\n#endif\n{TORCH}", []),
        (f"#ifndef WITH_X\nint x;\n#endif\n{TORCH}", None),
        (f"#ifdef __linux__\nint x;\n#endif\n{TORCH}", None),
        (f"#if A > 1\n#define B 1\n#else\n#define C 1\n#endif\n{TORCH}", ["B", "C"]),
        (f"#if A > 1\n{TORCH}#endif\n", None),
        (f"// {TORCH}", None),
        (f"#undef NDEBUG\n{TORCH}", None),
        (f"struct Tensor;\n{TORCH}", None),
        (f"#include <Eigen/Core>\n{TORCH}", None),
        ("#include <ATen/ATen.h>\n", None),
    ],
)
def test_a_precompiled_header_is_used_only_where_it_comes_first(tmp_path, source, macros):
    (tmp_path / "include").mkdir()
    (tmp_path / "once.h").write_text("#pragma once\n#include <string>\n")
    (tmp_path / "include/uses_torch.h").write_text(TORCH)
    (tmp_path / "guarded.h").write_text(f"#ifndef GUARDED_H\n#define GUARDED_H\n{TORCH}#endif\n")
    (tmp_path / "a.hip").write_text(source)
    assert macros_before("torch/extension.h", tmp_path / "a.hip", [tmp_path / "include"]) == macros
