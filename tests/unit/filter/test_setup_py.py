"""A setup.py's requirements are taken only where its text, or its sdist, leaves no doubt of them."""

import pytest

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.filter import load_rules, read_dependencies
from gfxforge.filter.setup_py import ComputedError
from support.sites import write_files


def read(folder, text, **others):
    write_files(folder, {"setup.py": text} | others)
    return read_dependencies(folder / "setup.py", load_rules(matrix.load().stack()))


@pytest.mark.parametrize(
    "text",
    [
        "setup(install_requires=['a>=1', 'b', 'nvidia-ml-py'])",
        "A: list = ['a>=1']\nB = ('b',)\nif True:\n    setuptools.setup(install_requires=A + [*B], tests_require=A)",
        "setup(install_requires='''\n a>=1 # why\n # c\n b\n''')",
    ],
)
def test_what_is_written_out_is_filtered_and_listed(tmp_path, text):
    assert [entry.text for entry in read(tmp_path, text).pypi] == ["a>=1", "b"]


def test_bounds_on_python_and_pytorch_count_with_their_lines(tmp_path):
    found = read(tmp_path, "setup(\n  python_requires='<3.9',\n  install_requires=[\n    'torch==1.9'])")
    assert [(misfit.name, misfit.origin[-1]) for misfit in found.misfits] == [("python", "2"), ("torch", "4")]


@pytest.mark.parametrize(
    "text",
    [
        "A = ['a']\nA.append('b')\nsetup(install_requires=A)",
        "A = ['a']\nif x:\n    A += ['b']\nsetup(install_requires=A)",
        "A = ['a']\nextend(A)\nsetup(install_requires=A)",
        "A = [A]\nsetup(install_requires=A)",
        "setup(install_requires=['a' + bound])",
        "setup(**settings)",
        "build()",
    ],
)
def test_what_is_computed_is_known_only_from_an_sdist(tmp_path, text):
    egg = {"x.egg-info/requires.txt": "a\nb\n[dev]\nc\n"}
    with pytest.raises(ComputedError):
        read(tmp_path, text, **egg)
    assert [entry.text for entry in read(tmp_path, text, **{"PKG-INFO": "Name: x"}).pypi] == ["a", "b"]


def test_a_syntax_error_is_named(tmp_path):
    with pytest.raises(InputError, match=r"not valid Python.*line 1"):
        read(tmp_path, "print 'old'")
