"""One source file in several modules of a build."""

import pytest

from gfxforge.hipcc.workspace import VARIABLE, Workspace
from support.commands import run

SOURCE = """
#include "factor.h"
int scale(int x) { return x * FACTOR + OFFSET; }
"""


@pytest.fixture
def gxx(tmp_path, compiler_prefix):
    project, root = tmp_path / "project", tmp_path / "workspace"
    for name, factor in (("three", 3), ("five", 5)):
        (project / name).mkdir(parents=True)
        (project / name / "factor.h").write_text(f"#define FACTOR {factor}\n")
    (project / "a.cpp").write_text(SOURCE)
    root.mkdir()
    Workspace.create(root, project, compiler_prefix, 2)

    def compile_it(*flags, modules=2, cache="shared", status=0):
        """Returns the object, and whether it was compiled."""
        (root / "sources").write_text("a.cpp\n" * modules)
        env = {VARIABLE: root, "CCACHE_DIR": tmp_path / cache, "HIPCC_VERBOSE": "1"}
        command = [compiler_prefix / "rocm/bin/gfx-g++", "-c", "a.cpp", "-MD", *flags, "-Ithree", "-O2"]
        compile_it.log = run(*command, cwd=project, env=env, status=status).stderr
        passes = [
            line for line in compile_it.log.splitlines() if line.startswith(("prefix/bin/x86_64", "prefix/bin/clang"))
        ]
        return (project / "a.o").read_bytes(), any(" -E " not in line for line in passes)

    compile_it.project = project
    return compile_it


@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_macros_and_folders_that_it_does_not_read_cost_no_second_compile(gxx, debug):
    assert gxx("-DOFFSET=1", "-DMODULE=cpu", debug)[1]
    other = ["-DOFFSET=1", "-DMODULE=gpu", "-DWITH_CUDA", "-isystem", "five", debug]
    shared, compiled = gxx(*other)
    assert not compiled
    assert gxx(*other, modules=1, cache="apart") == (shared, True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["-DOFFSET=1"], ["-DOFFSET=2"]),
        (["-DOFFSET=1"], ["-DOFFSET=1", "-Ifive"]),
        (["-DOFFSET=1"], ["-DOFFSET=1", "-ffunction-sections"]),
        (
            ["-DOFFSET=1", "-g3", "-fdebug-macro", "-DMODULE=cpu"],
            ["-DOFFSET=1", "-g3", "-fdebug-macro", "-DMODULE=gpu"],
        ),
    ],
    ids=["macro", "header", "option", "macros in debug information"],
)
def test_a_difference_that_matters_is_compiled(gxx, first, second):
    one, _ = gxx(*first)
    other, compiled = gxx(*second)
    assert compiled
    assert one != other


def test_the_cache_knows_the_headers_of_a_shared_object(gxx, compiler_prefix, tmp_path):
    gxx("-DOFFSET=1", "-DMODULE=cpu")
    before, _ = gxx("-DOFFSET=1", "-DMODULE=gpu")
    assert "three/factor.h" in (gxx.project / "a.d").read_text()
    gxx("-DOFFSET=1", "-DMODULE=gpu")
    statistics = run(compiler_prefix / "bin/ccache", "-d", tmp_path / "shared", "--print-stats").stdout
    assert "direct_cache_hit\t1\n" in statistics
    (gxx.project / "three/factor.h").write_text("#define FACTOR 7\n")
    after, compiled = gxx("-DOFFSET=1", "-DMODULE=gpu")
    assert compiled
    assert after != before


@pytest.mark.parametrize("line", ["int broken = missing;", '#include "missing.h"'])
def test_each_module_is_told_of_an_error_once(gxx, line):
    gxx("-DOFFSET=1")
    (gxx.project / "a.cpp").write_text(f"{line}\n")
    for module in ("cpu", "gpu"):
        gxx(f"-DMODULE={module}", status=1)
        assert gxx.log.count("error: ") == 1
        assert "a.cpp:1:" in gxx.log
