"""`check` on real packages, as their maintainers would run it."""

import re
from pathlib import Path

import pytest

from gfxforge.core.documents import read_yaml
from gfxforge.recipes.sources import from_pypi
from support.commands import gfxforge

CORPUS = read_yaml(Path(__file__).with_name("corpus.yaml"))


@pytest.mark.full
@pytest.mark.parametrize("entry", CORPUS, ids=lambda entry: entry["pypi"])
def test_its_verdict(entry):
    sdist = from_pypi(entry["pypi"], entry["file"], entry["sha256"])
    checked = gfxforge("check", sdist, "--gfx", "gfx942", "--", *entry["tests"], status=entry["status"])
    assert re.search(entry.get("says", r"emulated +passed"), checked.stdout)
