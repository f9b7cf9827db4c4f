from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.filter import filter_file, load_rules


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def stacks():
    return matrix.load().stacks


@pytest.fixture
def filtered(stacks):
    """Filters a text, and checks that filtering the result changes nothing."""

    def run(text, name="requirements.txt", gfx="gfx942", stack="rocm72"):
        rules, path = load_rules(stacks[stack], [gfx]), Path(name)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        result, found = filter_file(path, rules)
        again = path.with_stem("again")
        again.write_bytes(result.encode())
        assert filter_file(again, rules)[0] == result
        return result, found

    return run
