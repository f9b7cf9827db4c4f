"""No command changes a file that gfxforge did not write."""

import random
import sys

import pytest

from gfxforge import cli
from gfxforge.conda.channel import Channel
from gfxforge.core.progress import log
from support.environments import make_environment, make_suite
from support.sites import write_files

# Where commands write, and names like those that they use.
PLACES = [
    *(
        f"out/{name}"
        for name in ("Dockerfile", "pixi.toml", "explicit.txt", "environment.yml", "app.tar", "report.json")
    ),
    *("out/junit.xml", "test-report/junit.xml"),
    *(
        "channel/index.html",
        "channel/reports/notes.txt",
        "channel/noarch/notes.txt",
        "envs/new.yaml",
        ".gfxforge/notes",
    ),
    *("../prefix/results.csv", "../prefix/share/mine.txt", "../prefix/bin/tool", "../prefix/conda-meta/notes"),
    *(
        f"CACHE/{name}"
        for name in ("downloads/0123456789ab", "uv/notes", "logs/a.log", "outputs/x", "pack/tmpabcdefgh")
    ),
]
COMMANDS = [
    *(["export", "app", "--format", form, "--output", "out"] for form in ("dockerfile", "pixi", "explicit")),
    ["export", "app", "--format", "apptainer", "--output", "ANY"],
    ["pack", "app", "--output", "out/app.tar"],
    ["report"],
    ["install", "app", "--prefix", "../prefix"],
    ["install", "more", "--prefix", "../prefix"],
    ["install", "app", "--prefix", "out"],
    ["init", "--from", "requirements.txt", "--name", "new", "--offline"],
    ["lock", "app"],
    ["filter", "requirements.txt"],
    *(["test", "--prefix", "../tested", *output] for output in ([], ["--output", "out"])),
    ["cache", "--clean"],
]


def command(monkeypatch, *words):
    """In this process, as starting Python would take most of the time."""
    monkeypatch.setattr(sys, "argv", ["gfxforge", *map(str, words)])
    for name, value in (("handlers", []), ("propagate", True)):
        monkeypatch.setattr(log, name, value)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code


@pytest.fixture
def app(site):
    site.python(), site.conda("zlib"), site.wheel("tool", scripts=["tool = tool:main"])
    site.env(gpu=False, conda=["python", "zlib"]), site.env("more", extends="app", pip=["tool"])
    site.lock(), site.lock("more"), site.install()
    Channel(site.project / "channel").index()
    write_files(site.project, {"requirements.txt": "tool\n", "out/keep": ""})
    make_suite(make_environment(site.root / "tested"), test_it="def test_it(): assert True")
    return site


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 12))])
def test_whatever_is_run_every_file_of_the_users_keeps_its_content(app, monkeypatch, seed):
    chance, theirs, statuses = random.Random(seed), {}, []
    for words in chance.sample(COMMANDS, len(COMMANDS)):
        for place in chance.sample(PLACES, 3):
            path = (app.project / place.replace("CACHE", str(app.cache))).resolve()
            if not path.exists() or (path.parent.name == "out" and path not in theirs):  # or they edit our export
                theirs[path] = f"mine {chance.random()}"
                write_files(path.parent, {path.name: theirs[path]})
        target = chance.choice(sorted(theirs))
        statuses.append(command(monkeypatch, *(target if word == "ANY" else word for word in words)))
        for path, text in list(theirs.items()):
            if path.is_relative_to(app.prefix) and not (path.is_file() and path.read_text() == text):
                # What would make a prefix differ from its lock is set aside.
                del theirs[path]
                path = max(app.root.glob("prefix.kept-*")) / path.relative_to(app.prefix)
                theirs[path] = text
            assert path.read_text() == text, words
    assert statuses.count(0) >= 3 and 2 in statuses


@pytest.mark.parametrize(
    "words",
    [["export", "app", "--format", "pixi", "--output", "out/x"], ["pack", "app", "--output", "out/x"], ["report"]],
)
def test_an_output_of_ours_is_replaced_and_the_users_only_by_force(app, monkeypatch, words):
    path = app.project / ("out/x" if words[1:] else "channel/index.html")
    path.write_text("mine")
    assert command(monkeypatch, *words) == 2 and path.read_text() == "mine"
    assert [command(monkeypatch, *words, *more) for more in (["--force"], [])] == [0, 0]
    with path.open("a") as file:
        file.write("my edit")
    assert command(monkeypatch, *words) == 2 and path.read_bytes().endswith(b"my edit")
    assert command(monkeypatch, *words, "--force") == 0
    app.empty_caches()  # as on another machine
    assert command(monkeypatch, *words) == 0
