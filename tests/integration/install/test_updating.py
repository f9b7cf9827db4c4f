"""A second install changes only the packages that differ, and gives what a first one would."""

import os
from pathlib import Path

import pytest

from gfxforge.conda.channel import Channel
from gfxforge.core.errors import GfxforgeError
from gfxforge.install import adding, inventory, notes
from support.commands import run
from support.sites import SITE_PACKAGES, make_conda, source_tree, write_files

NOTES = {*notes.FILES, inventory.INVENTORY}


def inodes(prefix):
    files = (path for path in prefix.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {name: path.lstat().st_ino for path in files if (name := str(path.relative_to(prefix))) not in NOTES}


def listing(prefix):
    paths = (path for path in prefix.rglob("*") if "__pycache__" not in path.parts and path.name != ".lock")
    texts = {path: path.is_file() and path.parent.name != "conda-meta" and path.read_bytes() for path in paths}
    # uv notes the time of installing, and a script may find Python by its path or beside itself.
    varying = ("uv_cache.json", "RECORD", "pure")
    return {path: (path.lstat().st_mode, path.name not in varying and text) for path, text in texts.items()}


def relock(site, **fields):
    site.env(gpu=False, **fields)
    site.lock()


@pytest.fixture
def app(site):
    site.python()
    site.conda("zlib", files={"share/zlib/a": "@PREFIX@"}), site.conda("numpy", pypi="numpy")
    site.wheel("six"), site.wheel("tool", files={"tool.py": "def main(): print('ran')"}, scripts=["tool = tool:main"])
    relock(site, conda=["zlib"], pip=["six"])
    site.install()
    return site


def test_added_packages_arrive_in_place_and_as_a_whole_install_writes_them(app):
    link = '{"noarch": {"type": "python", "entry_points": ["pure = pure:main"]}, "package_metadata_version": 1}'
    files = {"site-packages/pure.py": "def main(): print('pure')"}
    made = make_conda(app.root / "made", "pure", "1", "py_0", files, "noarch", link=link, noarch="python")
    Channel(app.forge).publish(made)
    before, folder = inodes(app.prefix), app.prefix.stat().st_ino
    relock(app, conda=["zlib", "numpy", "pure"], pip=["six", "tool"])
    app.install()
    assert before.items() < inodes(app.prefix).items() and app.prefix.stat().st_ino == folder
    assert [run(app.prefix / "bin" / name).stdout for name in ("tool", "pure")] == ["ran\n", "pure\n"]
    assert inventory.if_untouched(app.prefix)
    added = listing(app.prefix)
    app.install(whole=True)
    assert added == listing(app.prefix)


def test_a_replaced_or_removed_package_leaves_the_others_files_and_nothing_of_its_own(app):
    run(app.prefix / "bin/python", "-c", "import six")
    write_files(app.prefix, {"results/model.pt": "mine"})
    before = inodes(app.prefix)
    app.conda("zlib", "2.0", files={"share/zlib/b": "@PREFIX@"})
    relock(app, conda=["zlib >=2"], pip=["tool"])
    app.install()
    assert inodes(app.prefix)["bin/python"] == before["bin/python"]
    assert not (app.prefix / SITE_PACKAGES / "six").exists() and not list(app.root.glob("prefix.kept-*"))
    changed = listing(app.prefix)
    assert changed[app.prefix / "results/model.pt"][1] == b"mine"
    app.install(whole=True)
    assert changed == listing(app.prefix)


@pytest.mark.parametrize("damage", ["deleted", "edited", "added", "shared file"])
def test_a_prefix_that_is_not_as_it_was_written_is_installed_whole(app, damage):
    file, folder = app.prefix / "share/zlib/a", app.prefix.stat().st_ino
    if damage == "shared file":
        app.wheel("fork", files={"six/__init__.py": "origin = 'fork'"})
        relock(app, conda=["zlib"], pip=["six", "fork"])
    elif damage == "deleted":
        file.unlink()
    else:
        (file if damage == "edited" else file.with_name("mine")).write_text("mine")
    app.install()
    assert app.prefix.stat().st_ino != folder and os.listdir(file.parent) == ["a"]  # noqa: PTH208
    assert file.read_text() == str(app.prefix)


def test_an_addition_that_fails_is_undone_and_one_that_is_killed_is_completed(app, monkeypatch):
    before = listing(app.prefix)
    relock(app, conda=["zlib"], pip=["six", "tool"])
    rename = Path.rename

    def fail_at_the_record(source, target):
        if target.name.endswith(".dist-info"):
            raise PermissionError
        return rename(source, target)

    def die_at_the_record(source, target):
        if target.name.endswith(".dist-info") or app.prefix in source.parents:  # nor is anything undone
            patch.setattr(adding, "finish", lambda _: None)
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(Path, "rename", fail_at_the_record)
        app.install()
    assert listing(app.prefix) == before

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", die_at_the_record)
        app.install()
    assert not list(app.prefix.glob(f"{SITE_PACKAGES}/tool-*"))
    folder = app.prefix.stat().st_ino
    app.install()
    assert list(app.prefix.glob(f"{SITE_PACKAGES}/tool-*")) and app.prefix.stat().st_ino == folder
    assert not list(app.root.glob(".prefix.gfxforge-add"))


def test_an_editable_project_is_built_again_only_when_its_build_would_differ(app):
    files = source_tree("mine", "")
    files["backend.py"] = f"print('.', end='', file=open('{app.root}/builds', 'a'))\n{files['backend.py']}"
    tree = write_files(app.project / "mine", files | {"kernel.cu": ""})
    relock(app, conda=["zlib"], pip=["six", "-e ../mine"])
    app.install()
    builds = (app.root / "builds").read_text()
    write_files(tree, {"mine.py": "value = 2"})
    app.install()
    assert (app.root / "builds").read_text() == builds
    write_files(tree, {"kernel.cu": "// new"})
    app.install()
    assert (app.root / "builds").read_text() > builds


@pytest.mark.parametrize("kind", ["wheel", "conda"])
def test_a_machine_whose_glibc_is_too_old_for_a_package_is_told_so(app, monkeypatch, kind):
    app.wheel("native", tag="py3-none-manylinux_2_28_x86_64"), app.conda("libnative", depends=["__glibc >=2.28,<3"])
    relock(app, conda=["zlib", *["libnative"] * (kind == "conda")], pip=["six", *["native"] * (kind == "wheel")])
    monkeypatch.setenv("CONDA_OVERRIDE_GLIBC", "2.17")
    for whole in (False, True):
        with pytest.raises(GfxforgeError, match=r"has glibc 2\.17, .* (lib)?native needs 2\.28"):
            app.install(whole=whole)
    monkeypatch.setenv("CONDA_OVERRIDE_GLIBC", "2.28")
    app.install()
