import hashlib
import json
import shutil
from contextlib import ExitStack

import pytest

from gfxforge.core import cache
from gfxforge.core.cache_layout import RECORDS
from gfxforge.core.paths import cache_entry, cache_tree
from support.commands import gfxforge, run
from support.sites import write_files


def test_cleaning_frees_what_is_ours_and_can_be_made_again(site):
    site.python(), site.wheel("six"), site.conda("big", files={"data": "x" * 2**21})
    site.env(gpu=False, conda=["big"], pip=["six"])
    site.lock(), site.install()
    theirs = {"downloads/thesis.pdf": "mine", "tools/hammer/a": "mine", "notes/a": "mine", "logs/a.log": "failed"}
    write_files(site.cache, theirs)
    assert gfxforge("cache").stdout.splitlines()[1].split()[:4] == ["2.0", "MiB", "rattler", "frees"]

    with ExitStack() as stack:
        cache.hold(stack)
        assert "another gfxforge is using" in gfxforge("cache", "--clean", status=1).stderr
    report = json.loads(gfxforge("cache", "--clean", "--json").stdout)
    assert report["freed_bytes"] > 2**21 and report["bytes"] < 2**12
    assert {name: (site.cache / name).read_text() for name in theirs} == theirs
    assert list((site.cache / "rendered").iterdir())  # a link to another cache
    run(site.prefix / "bin/python", "-c", "import six")
    assert "big" in site.install()


LOOKALIKES = [
    "downloads/20241229103000.csv",
    f"downloads/{'a' * 64}/scan.nii",
    "packages/linux-64/mytool-1.0-0.conda",
    "tools/202401011200/x",
    f"git/{'b' * 40}/.git/HEAD",
    "vendor/2024122910300000/x",
    "extensions/builds/202401011200/x",
    "logs/run.log",
    "triton/notes.txt",
    "thesis/ch1.tex",
]
IN_THE_TOOLS = ["uv/wheels-v6/y", "ccache/b/y", f"triton/{'B' * 52}/y"]
OTHER_TOOLS = ["uv/wheels-v5/x", "ccache/a/x", f"triton/{'A' * 52}/kernel.json", "packages/noarch/repodata.json"]


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()} - {".gfxforge-in-use"}


def fill_as_the_commands_do():
    write_files(cache_tree("packages"), {".lock": "", "noarch/repodata.json": "{}"})
    for tool, _, name in (path.partition("/") for path in IN_THE_TOOLS):
        write_files(cache_tree(tool), {name: "ours"})
    write_files(cache_entry("git", "c" * 40), {"setup.py": "ours"})
    write_files(cache_entry("extensions", "builds", "d" * 12), {"build.json": "{}", "files/y.so": "ours"})
    write_files(cache_entry("downloads", hashlib.sha256(b"ours").hexdigest()), {"y.whl": "ours"})
    write_files(tools := cache_entry("tools", "e" * 12), {".complete": "", "conda-meta/history": ""})
    tools.with_suffix(".lock").touch()
    write_files(cache_entry("rendered", f"{'f' * 64}.json").parent, {f"{'f' * 64}.json": '[{"recipe": {}}]'})


@pytest.mark.parametrize(
    ("before", "after", "recorded"),
    [
        ([], [], True),
        (LOOKALIKES + OTHER_TOOLS, [], True),
        (LOOKALIKES, [], True),
        ([], LOOKALIKES, True),
        ([], [], False),
    ],
    ids=["ours alone", "their tools' caches", "theirs first", "theirs later", "release 0.1.0"],
)
def test_cleaning_removes_all_that_we_wrote_and_nothing_else(tmp_path, monkeypatch, before, after, recorded):
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path))
    write_files(tmp_path, dict.fromkeys(before, "mine"))
    fill_as_the_commands_do()
    write_files(tmp_path, dict.fromkeys(after, "mine"))
    if not recorded:
        shutil.rmtree(tmp_path / RECORDS)
    cache.clean()
    shared = IN_THE_TOOLS if OTHER_TOOLS[0] in before else ()
    assert {name for name in files_in(tmp_path) if not name.startswith(RECORDS)} == {*before, *after, *shared}


def test_an_earlier_cache_among_other_files_loses_only_what_can_be_proved(tmp_path, monkeypatch):
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path))
    fill_as_the_commands_do()
    shutil.rmtree(tmp_path / RECORDS)
    write_files(tmp_path, dict.fromkeys(LOOKALIKES, "mine"))
    cache.clean()
    assert files_in(tmp_path) == {*LOOKALIKES, *IN_THE_TOOLS, "packages/.lock", "packages/noarch/repodata.json"}
