"""A library that was linked to a glibc from the future loads once it has been edited."""

import ctypes

import pytest

from gfxforge.formats.older_glibc import lower_glibc
from gfxforge.validate.interposer import CONDA_COMPILER
from support.commands import run

FUTURE = "void __isoc23_strtol(void) {} void labs(void) {} void abs(void) {}"
VERSIONS = "GLIBC_2.2.5 { abs; }; GLIBC_2.99 { __isoc23_strtol; labs; };"
LIBRARY = """long __isoc23_strtol(const char *, char **, int), labs(long); int abs(int);
long parse(const char *text) { return labs(__isoc23_strtol(text, 0, 10)) + abs(-1); }"""


def test_versions_that_are_too_new_are_dropped(compiler_prefix, tmp_path):
    gcc = [compiler_prefix / "bin" / CONDA_COMPILER, "-shared", "-fPIC", "-nostdlib", "-fno-builtin", "-xc", "-"]
    (tmp_path / "versions").write_text(VERSIONS)
    run(*gcc, "-Wl,--version-script=versions,-soname=libc.so.6", "-o", "future.so", input=FUTURE, cwd=tmp_path)
    run(*gcc, "-xnone", "future.so", "-o", library := tmp_path / "library.so", input=LIBRARY, cwd=tmp_path)
    with pytest.raises(OSError, match=r"GLIBC_2\.99"):
        ctypes.CDLL(library)
    assert sorted(lower_glibc(library)) == ["__isoc23_strtol", "labs"]
    assert lower_glibc(library) == []
    assert ctypes.CDLL(library).parse(b"-41") == 42


def test_another_kind_of_file_is_left_alone(tmp_path):
    (script := tmp_path / "script").write_text("#!/bin/sh\n")
    with pytest.raises(ValueError, match="not a 64-bit ELF file"):
        lower_glibc(script)
    assert script.read_text() == "#!/bin/sh\n"
