"""What users have stored, and the options that their scripts pass, go on working.

Never edit the files in `v1`, or take a word from options.txt. A new format version gets a folder of its own.
"""

import json
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import typer

from gfxforge import envs, matrix
from gfxforge.builder.provenance import Provenance
from gfxforge.cli import COMMANDS
from gfxforge.core.documents import read_yaml
from gfxforge.evidence import runs
from gfxforge.filter import rules
from gfxforge.pins import lockfile, toolchains
from gfxforge.recipes import upstream
from gfxforge.recipes.sources import read_sources
from gfxforge.recipes.vendor.recipes import load_recipes
from gfxforge.recipes.vendor.records import load_records
from gfxforge.validate import suites
from support.commands import ROOT

HERE = Path(__file__).parent
OPTIONS = {name: set(options) for name, *options in map(str.split, (HERE / "options.txt").read_text().splitlines())}


@pytest.fixture(autouse=True)
def in_the_stored_project(monkeypatch):
    monkeypatch.chdir(HERE / "v1")


def plain(model):
    return model.model_dump(mode="json", by_alias=True)


def as_stored(read, stored):
    """`read`, without the keys that `stored` leaves to their defaults."""
    if isinstance(stored, dict):
        return {key: as_stored(read[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [as_stored(*pair) for pair in zip(read, stored, strict=True)]
    return read


def stored(name):
    parse = {".json": json.loads, ".lock": tomllib.loads, ".toml": tomllib.loads}.get(Path(name).suffix)
    return parse(Path(name).read_text()) if parse else read_yaml(Path(name))


READERS = {
    "matrix.yaml": lambda _: plain(matrix.load()),
    "envs/app.yaml": lambda _: plain(envs.load("app").file),
    "envs/rules.yaml": lambda path: plain(rules._read(path, 0)),
    "lockfiles/vendor.yaml": lambda _: {"wheels": list(map(plain, load_records().values()))},
    "lockfiles/sources/upstream.yaml": lambda _: {"sha256": upstream._recorded()},
    "recipes/example/sources.yaml": lambda path: {"sources": list(map(plain, read_sources(path.parent)))},
    "recipes/vendor/torchaudio.yaml": lambda _: plain(load_recipes()["torchaudio"][0]),
    "tests/kernels/example/suite.yaml": lambda _: plain(suites.discover(Path(), ["example"])[0].manifest),
    "report.json": lambda path: runs.read(path)[0].to_json(),
    "provenance.json": lambda path: plain(Provenance.model_validate_json(path.read_bytes())),
}


@pytest.mark.parametrize("name", READERS)
def test_every_stored_value_is_read(name):
    values = {key: value for key, value in stored(name).items() if key != "version"}
    assert as_stored(READERS[name](Path(name).absolute()), values) == values


def test_a_merged_report_gives_those_of_its_finished_jobs():
    assert runs.read(Path("merged-report.json")) == runs.read(Path("report.json"))


def test_a_lock_gives_each_variant_the_pins_of_its_groups():
    lock, document = lockfile.read(Path("lockfiles/app.lock")), stored("lockfiles/app.lock")
    assert not lock.edited
    assert list(map(str, lock.pins)) == document["variants"]
    everywhere, _, emulator, rocm, gfx942 = document["group"]
    for runtime, group in (("emulator", emulator), ("rocm", rocm)):
        expected = everywhere | {
            "own": sorted(group["own"] + gfx942["own"], key=lambda pin: pin["name"]),
            "conda": everywhere["conda"] + group.get("conda", []),
        }
        del expected["variants"]
        assert as_stored(plain(lock.pins["rocm72", "gfx942", runtime]), expected) == expected


def test_toolchains_keep_their_pins():
    document = stored("lockfiles/toolchains.toml")
    ((needs, pins),) = toolchains.read(Path("lockfiles/toolchains.toml")).items()
    assert {needs.key: {"specs": [*needs.specs], "constraints": [*needs.constraints]}} == document["toolchain"]
    assert as_stored(list(map(plain, pins)), document["group"][0]["conda"]) == document["group"][0]["conda"]


@pytest.mark.parametrize("name", sorted({*COMMANDS, *OPTIONS}))
def test_a_command_has_the_listed_options(name):
    app = typer.Typer(add_completion=False)
    app.command()(import_module(f"gfxforge.cli.{name}").command)
    words = {word for parameter in typer.main.get_command(app).params for word in parameter.opts}
    assert {word for word in words if word.startswith("-")} == OPTIONS[name]


def test_the_manual_and_the_messages_name_only_options_that_exist():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.jinja")]
    command = re.compile(rf"gfxforge ({'|'.join(OPTIONS)})\b((?:(?! -- |gfxforge |\. )[^`\"#|;\n])*)")
    named = {
        (file.name, name, option)
        for file in files
        for name, rest in command.findall(file.read_text())
        for option in re.findall(r" (--[a-z-]+)", rest)
    }
    assert ("README.md", "test", "--require") in named
    assert [mention for mention in named if mention[2] not in OPTIONS[mention[1]]] == []
