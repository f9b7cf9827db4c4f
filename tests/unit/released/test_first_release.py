"""The files in `0.1.0` were written or shipped by that release. Never edit them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from gfxforge import envs, matrix
from gfxforge.core.documents import read_yaml
from gfxforge.evidence import runs
from gfxforge.filter import rules
from gfxforge.install import inventory
from gfxforge.install.selection import select
from gfxforge.pins import lockfile
from gfxforge.validate import sanitizer, suites
from support.commands import gfxforge

SAMPLES = Path(__file__).parent / "0.1.0"


@pytest.fixture(autouse=True)
def in_the_stored_project(monkeypatch):
    monkeypatch.chdir(SAMPLES)


def lacking(read, stored):
    """The stored values that did not come through. What `read` has besides does not matter."""
    if isinstance(stored, dict):
        return [lost for key, value in stored.items() for lost in lacking(read.get(key), value)]
    if isinstance(stored, list):
        return [lost for pair in zip(read, stored, strict=True) for lost in lacking(*pair)]
    return [] if read == stored else [stored]


def plain(model):
    return model.model_dump(mode="json", by_alias=True)


def test_an_env_with_overrides_opens_whole_and_its_lock_is_not_stale():
    assert lacking(plain(envs.load("app").file), read_yaml(Path("envs/app.yaml"))) == []
    pins = select("app", None, None, None, None, frozen=True).pins
    assert [(pin.name, pin.version) for pin in pins.pypi] == [("six", "2.0"), ("tool", "1.0")]


@pytest.mark.parametrize("name", ["app", "r-torch"])
def test_a_lock_is_written_back_with_the_same_content(name):
    path = Path(f"lockfiles/{name}.lock")
    assert tomllib.loads(lockfile.render(lockfile.read(path).require_whole())) == tomllib.loads(path.read_text())


def test_a_report_keeps_its_tests_and_kernel_findings():
    assert lacking(runs.read(Path("report.json"))[0].to_json(), json.loads(Path("report.json").read_text())) == []


def test_the_matrix_the_rules_a_suite_and_suppressions_open():
    known, stored = matrix.load(), read_yaml(Path("matrix.yaml"))
    assert {name: known.stack(name).pytorch for name in stored["stacks"]} == {
        name: stack["pytorch"] for name, stack in stored["stacks"].items()
    }
    assert rules._read(Path("envs/rules.yaml").absolute(), 0)
    manifest = read_yaml(Path("tests/kernels/example/suite.yaml"))
    assert manifest.keys() - {"version"} <= plain(suites.discover(Path(), ["example"])[0].manifest).keys()
    listed = read_yaml(Path("gfxforge-suppressions.yaml"))["suppressions"]
    assert lacking(list(map(plain, sanitizer.suppressions(None, Path()))), listed) == []


def test_a_prefix_still_says_which_files_are_ours():
    assert inventory._read(Path("prefix"))["share/zlib.txt"][0] == len("1.0")


def test_an_export_is_still_known_as_ours(tmp_path):
    exported = Path(shutil.copy("Dockerfile", tmp_path))
    gfxforge("export", "app", "--format", "apptainer", "--output", exported, env={"GFXFORGE_CACHE": tmp_path / "c"})
    assert "apptainer build" in exported.read_text()
