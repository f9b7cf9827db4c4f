"""`check` on real packages, as their maintainers would run it."""

import re
import shutil
from pathlib import Path

import pytest

from gfxforge.core.documents import read_yaml
from gfxforge.recipes.sources import from_pypi
from support.commands import gfxforge

CORPUS = read_yaml(Path(__file__).with_name("corpus.yaml"))


@pytest.mark.full
@pytest.mark.parametrize("entry", CORPUS, ids=lambda entry: entry["pypi"])
def test_its_verdict(entry, tmp_path):
    sdist = from_pypi(entry["pypi"], entry["file"], entry["sha256"])
    tests, options = entry["tests"], entry.get("options", ["--gfx", "gfx942"])
    if "ours" in entry:
        tests = [shutil.copy(Path(__file__).with_name("corpus") / entry["ours"], tmp_path / "test_ours.py"), *tests]
    checked = gfxforge("check", sdist, *options, "--", *tests, status=entry["status"])
    assert re.search(entry.get("says", r"emulated +passed"), checked.stdout)
