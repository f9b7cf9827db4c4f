import pytest

from gfxforge.recipes import working_tree
from support.commands import run

SOURCES = [
    "setup.py",
    "csrc/a.cu",
    "build/make_tables.py",
    "channel/__init__.py",
    "recipes/test_recipe.py",
    ".shared/test_linked.py",
    "third_party/clone/b.h",
    "tests/test_a.py",
]
NO_SOURCES = [
    "csrc/a.o",
    "my env/conda-meta/history",
    "my env/lib/test_os.py",
    ".venv/pyvenv.cfg",
    "out/report.json",
    "out/junit.xml",
    "cmake-build-debug/CMakeCache.txt",
    "recipes/a-rocm/sources.yaml",
    "a.egg-info/PKG-INFO",
    "tests/__pycache__/test_a.pyc",
    "dist/a.whl",
    "node_modules/x/index.js",
]


def write(tree, names):
    for name in names:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).touch()


def names(tree, **options):
    return {str(file.relative_to(tree)) for file in working_tree.files(tree, **options)}


@pytest.mark.parametrize("in_git", [False, True])
def test_it_has_every_source_and_nothing_that_a_tool_made(tmp_path, in_git):
    write(tmp_path, SOURCES + NO_SOURCES)
    (tmp_path / "tests/linked").symlink_to("../.shared")
    (tmp_path / "tests/top").symlink_to("..")
    (tmp_path / "tests/dangling").symlink_to("absent")
    for repository in ["third_party/clone", *["."] * in_git]:
        run("git", "init", "--quiet", tmp_path / repository)
    assert names(tmp_path) == {*SOURCES, "tests/linked/test_linked.py"}


def test_what_git_ignores_is_taken_only_where_pytest_would_use_it(tmp_path):
    for_tests = {"pkg/_version.py", "tests/test_local.py", "tests/data/x.npy"}
    write(tmp_path, ["tests/test_a.py", "pkg/vendor.so", "pkg/a.hip", "data/y.npy", *for_tests])
    (tmp_path / ".gitignore").write_text("data/\n_version.py\ntest_local.py\n*.hip\n")
    run("git", "init", "--quiet", tmp_path)
    run("git", "add", "pkg/vendor.so", cwd=tmp_path)
    assert names(tmp_path) == {".gitignore", "tests/test_a.py", "pkg/vendor.so"}
    assert names(tmp_path, with_ignored_tests=True) == names(tmp_path) | for_tests
