"""What the driver learns from clang's preprocessor."""

from pathlib import Path

import pytest

from gfxforge.hipcc.invocation import Invocation
from gfxforge.hipcc.preamble import macros_before
from gfxforge.hipcc.preprocessed import preprocess
from gfxforge.nvcc import expansion
from support.sites import write_files

TORCH = "#include <torch/extension.h>\n"
FILES = {
    "prefix/include/torch/extension.h": "#pragma once\n#define TORCH_CHECK(x) x\nint torch;\n",
    "prefix/include/Eigen/Core": "int eigen = SIZE;\n",
    **{f"prefix/include/{name}": "#pragma once\nint library;\n" for name in ("vector", "Python.h", "ATen/ATen.h")},
    "once.h": "#pragma once\n#include <vector>\n",
    "include/uses_torch.h": TORCH,
    "guarded.h": f"#ifndef GUARDED_H\n#define GUARDED_H\n{TORCH}#endif\n",
}


@pytest.fixture
def read(tmp_path, compiler_prefix):
    def read_it(source, name="a.cpp"):
        write_files(tmp_path, FILES | {name: source})
        options = [("-nostdinc",), ("-I", "include"), ("-I", "prefix/include"), ("-D", "GIVEN")]
        return preprocess(Invocation(str(compiler_prefix / "bin/clang++"), options, name), tmp_path)

    return read_it


@pytest.mark.parametrize(
    ("source", "macros"),
    [
        (f"\ufeff/* licence\n*/\r\n// note\n{TORCH}int x;", []),
        (f"#include <vector>\n#include <Python.h>\n{TORCH}", []),
        ('#include "once.h"\n#include "once.h"\n#include "uses_torch.h"\n', []),
        (f"#define BLOCK \\\n 32\n#undef NDEBUG\n{TORCH}", ["BLOCK", "NDEBUG"]),
        ('#include "guarded.h"\n', ["GUARDED_H"]),
        (f"#if GIVEN > 1\n#define B 1\n#else\n#define C 1\n#endif\n{TORCH}", ["C"]),
        (f"#ifdef _WIN32\nint x;\n#endif\n{TORCH}", []),
        (f"#ifdef __linux__\nint x;\n#endif\n{TORCH}", None),
        (f"#ifdef TORCH_CHECK\nint only_if_precompiled;\n#endif\n{TORCH}", None),
        (f"#if 0\n{TORCH}#endif\n", None),
        (f"#pragma pack(1)\n{TORCH}", None),
        (f"struct Tensor;\n{TORCH}", None),
        (f"#include <Eigen/Core>\n{TORCH}", None),
        ("#include <ATen/ATen.h>\n", None),
    ],
)
def test_a_precompiled_header_is_used_only_where_it_comes_first(read, tmp_path, source, macros):
    assert macros_before("torch/extension.h", read(source), tmp_path) == macros


def test_live_lines_leave_out_the_branches_that_were_not_taken(read, tmp_path):
    lines = [
        "#define F(x) x",
        "#ifndef GIVEN",
        "int a;",
        "#if 1",
        "int b;",
        "#endif",
        "#else",
        "F(int",
        "c;)",
        "#endif",
    ]
    name = 'd\u00e9j\u00e0 "vu".cpp'
    assert read("\n".join(lines), name).live_lines(tmp_path) == {name: [(1, 2), (7, 10)]}


def test_expanded_code_means_what_it_did(read):
    source = '#define SIZE 4\n#include <Eigen/Core>\n#define x (x + 1)\nint y = x;\nauto s = R"(\n#define y 2\n)";\n'
    again = read(expansion.expanded(read(source)), "b.cpp")
    assert again.files == ["b.cpp", str(Path("prefix/include/Eigen/Core"))]
    assert "int eigen = 4;" in "".join(text for part in again.parts for text in getattr(part, "texts", ()))
    code = {part.line: part for part in again.code if "int y" in part.text}.popitem()[1]
    assert 'int y = (x + 1);\nauto s = R"(\n#define y 2\n)";' in code.text
    assert (code.name, code.line + code.text.count("\n", 0, code.text.index("int y"))) == ("a.cpp", 4)
