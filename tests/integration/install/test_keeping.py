"""Installing again loses nothing that gfxforge did not install."""

import logging
import os
import shutil

import pytest

from gfxforge.install import inventory, staging
from support.sites import SITE_PACKAGES, write_files

ON_TOP = {"results/model.pt": "weights", "envs/nested/conda-meta/history": "", "notes.txt": "mine"}
AMONG_OURS = {
    f"{SITE_PACKAGES}/added/__init__.py": "by pip",
    f"{SITE_PACKAGES}/added-1.dist-info/RECORD": "added/__init__.py,,",
    f"{SITE_PACKAGES}/added-1.dist-info/INSTALLER": "uv",
    "conda-meta/later-1-0.json": '{"files": ["share/later.txt"]}',
    "share/later.txt": "by conda",
}


def texts(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def beside(site):
    return [path for path in site.root.glob("*prefix*") if path.is_dir() and path != site.prefix]


@pytest.fixture
def app(site, caplog):
    site.conda("zlib", files={"share/zlib.txt": "1", "etc/settings": "stock", f"{SITE_PACKAGES}/zlib.py": ""})
    site.env(gpu=False, conda=["zlib"])
    site.lock(), site.install()
    caplog.set_level(logging.WARNING, "gfxforge")
    return site


def as_released(prefix):
    """Release 0.1.0 wrote no inventory."""
    (prefix / inventory.INVENTORY).unlink()
    (prefix / "__clobbers__/zlib/share").mkdir(parents=True)


def write_later(prefix, files):
    write_files(prefix, files)
    for name in files:
        os.utime(prefix / name, ((prefix / staging.MARKER).stat().st_mtime + 1,) * 2)


@pytest.mark.parametrize("how", ["local", "nfs", "released"])
def test_the_users_files_are_kept_and_the_output_says_where(app, caplog, monkeypatch, how):
    if how == "nfs":
        monkeypatch.setattr(staging, "_exchange", lambda *_: False)
    if how == "released":
        as_released(app.prefix)
    (app.prefix / "etc/settings").unlink()
    write_later(app.prefix, ON_TOP | AMONG_OURS | {"etc/settings": "edited"})
    outside = write_files(app.root / "data", {"scan": "large"})
    (app.prefix / "share/data").symlink_to(outside)
    assert app.install() == {"zlib": ("1.0", "h_0")}

    (kept,) = beside(app)
    assert texts(app.prefix).items() >= (ON_TOP | {"etc/settings": "stock"}).items()
    assert not texts(app.prefix).keys() & AMONG_OURS.keys()
    assert texts(kept) == AMONG_OURS | {"etc/settings": "edited"}
    assert (kept / "share/data/scan").read_text() == "large"
    assert f"set aside in {kept}" in caplog.text and "kept in place: envs, notes.txt, results" in caplog.text

    app.install()  # what stayed in place has not become ours
    assert texts(app.prefix).items() >= ON_TOP.items() and beside(app) == [kept]


@pytest.mark.parametrize("how", ["plain", "released", "touched"])
def test_a_prefix_that_was_only_used_leaves_nothing_behind(site, caplog, how):
    site.python(), site.conda("zlib"), site.wheel("tool", scripts=["tool = tool:main"])
    site.env(gpu=False, conda=["zlib"], pip=["tool"])
    site.lock(), site.install()
    write_later(site.prefix, {f"{SITE_PACKAGES}/tool/__pycache__/__init__.cpython-312.pyc": ""})
    if how == "released":
        as_released(site.prefix)
    if how == "touched":  # as people do against a purge of scratch
        os.utime(site.prefix / "share/zlib.txt")
    else:
        site.env(gpu=False, conda=["python"])
        site.lock()
    caplog.set_level(logging.WARNING, "gfxforge")
    site.install()
    assert (beside(site), caplog.text) == ([], "")


def test_a_folder_of_the_users_gives_way_to_a_packages_of_that_name(app):
    write_files(app.prefix, {"results/model.pt": "weights"})
    app.conda("zlib", "2.0", files={"results/model.pt": "stock"})
    app.lock(everything=True), app.install()
    assert [texts(kept) for kept in beside(app)] == [{"results/model.pt": "weights"}]


def test_files_written_while_it_installs_are_kept(app):
    with staging.exclusively(app.prefix), staging.swapped(app.prefix) as folder:
        write_files(folder, {staging.MARKER: ""})
        write_files(app.prefix, ON_TOP)
    assert texts(app.prefix).items() >= ON_TOP.items()


@pytest.mark.parametrize("name", ["new", "old"])
def test_a_kill_just_after_the_swap_loses_nothing(app, name):
    earlier = shutil.copytree(app.prefix, app.root / f".prefix.gfxforge-{name}")
    write_files(earlier, ON_TOP)
    app.install()
    assert texts(app.prefix).items() >= ON_TOP.items() and not beside(app)
