"""The unit tests, on the oldest Python that pyproject.toml declares."""

import tomllib

import pytest

from gfxforge.conda import tools
from support.commands import ROOT, run

TEST_TOOLS = ("pytest", "hypothesis", "conda-package-streaming", "pip", "setuptools")


@pytest.mark.full
def test_the_unit_tests_pass_on_it(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    oldest = project["requires-python"].removeprefix(">=")
    run("uv", "venv", "--python", tools.environment([f"python {oldest}.*"]) / "bin/python", tmp_path)
    python = tmp_path / "bin/python"
    run("uv", "pip", "install", "--python", python, *TEST_TOOLS, *project["dependencies"])
    assert f"-- Python {oldest}." in run(python, "-m", "pytest", "tests/unit", cwd=ROOT).stdout
