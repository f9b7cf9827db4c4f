import io
import json
import shutil
import tarfile

import pytest

from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.net.download import HashMismatchError, UnreachableError
from gfxforge.recipes import upstream
from gfxforge.recipes.sources import read_sources
from gfxforge.recipes.upstream import RECORD, UpstreamSource
from support.commands import run
from support.servers import serve_folder

NAMED = "GFXFORGE_SOURCE_MY_LIB"


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "lib-1.0").mkdir()
    (tmp_path / "lib-1.0/VERSION").write_bytes(b"\xef\xbb\xbfName: lib\r\nVersion:  1.0\r\n")
    (tmp_path / "lib-1.0/libx.so").write_text("binary")
    return tmp_path / "lib-1.0"


def source(url="file:///nowhere", **fields):
    return UpstreamSource(upstream="my-lib", url=url, holds={"VERSION": "Version: 1.0"}, **fields)


def archive(tree, kind="gztar"):
    return tree.parent / shutil.make_archive("lib", kind, tree.parent, tree.name)


def staged(source, folder):
    folder.mkdir()
    source.stage(folder)
    return sorted(path.name for path in (folder / "my-lib").iterdir())


@pytest.mark.parametrize("kind", ["gztar", "zip", "folder"])
def test_every_form_is_staged_as_the_same_folder(tree, tmp_path, monkeypatch, kind):
    monkeypatch.setenv(NAMED, str(tree if kind == "folder" else archive(tree, kind)))
    assert staged(source(), tmp_path / "staged") == ["VERSION", "libx.so"]
    assert not RECORD.exists()


def test_a_checkout_is_staged_without_what_git_ignores(tree, tmp_path, monkeypatch):
    run("git", "init", "-q", tree)
    (tree / ".git/info/exclude").write_text("notes\n")
    (tree / "notes").touch()
    monkeypatch.setenv(NAMED, tree.name)
    assert staged(source(), tmp_path / "staged") == ["VERSION"]


def test_a_url_is_held_to_the_hash_of_its_first_fetch(tree, tmp_path):
    first = sha256_of(archive(tree))
    with serve_folder(tmp_path) as server:
        remote = source(f"{server}/lib.tar.gz".replace("://", "://me:secret@"))
        before = remote.digest()
        assert (remote.tree() / "libx.so").read_text() == "binary"
        assert first in RECORD.read_text()
        assert "secret" not in RECORD.read_text()
        assert remote.digest() == before
        (tree / "libx.so").write_text("changed")
        archive(tree)
        assert (remote.tree() / "libx.so").read_text() == "binary"
        shutil.rmtree(tmp_path / "cache")
        with pytest.raises(HashMismatchError):
            remote.tree()


def test_a_pinned_hash_is_enforced_and_a_missing_file_names_the_variable(tree, tmp_path):
    archive(tree)
    with serve_folder(tmp_path) as server:
        with pytest.raises(HashMismatchError):
            source(f"{server}/lib.tar.gz", sha256="0" * 64).tree()
        with pytest.raises(UnreachableError) as caught:
            source(f"{server}/gone.zip").tree()
    assert NAMED in caught.value.fix
    assert not RECORD.exists()


def test_a_folder_counts_by_its_contents(tree, tmp_path, monkeypatch):
    monkeypatch.setenv(NAMED, str(tree))
    first = source().digest()
    monkeypatch.setenv(NAMED, str(shutil.copytree(tree, tmp_path / "copy")))
    assert source().digest() == first
    (tmp_path / "copy/libx.so").write_text("changed")
    assert source().digest() != first


@pytest.mark.parametrize(
    ("text", "found"), [("Version: 1.0.9000", "says 'Version: 1.0.9000'"), (None, "has no VERSION")]
)
def test_another_release_is_refused(tree, text, found):
    (tree / "VERSION").write_text(text) if text else (tree / "VERSION").unlink()
    with pytest.raises(InputError, match=found):
        source(tree.as_uri()).tree()


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_a_cut_archive_is_an_input_error(tree, kind):
    path = archive(tree, kind)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot unpack"):
        source(path.as_uri()).tree()


def test_a_member_outside_the_archive_is_refused(tmp_path):
    with tarfile.open("bad.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(InputError, match="outside the destination"):
        source((tmp_path / "bad.tar").as_uri()).tree()


def test_an_archive_past_the_limit_is_refused(tree, monkeypatch):
    monkeypatch.setattr(upstream, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(InputError, match="more than the limit"):
        source(archive(tree).as_uri()).tree()


def test_a_path_that_does_not_exist_is_named(monkeypatch):
    monkeypatch.setenv(NAMED, "typo")
    with pytest.raises(InputError, match="typo does not exist"):
        source().digest()


def test_variables_fill_a_source_and_an_unknown_one_is_named(tmp_path):
    entry = {"upstream": "my-lib", "url": "file:///v${{ release }}.zip", "holds": {"VERSION": "${{release}}"}}
    (tmp_path / "sources.yaml").write_text(json.dumps({"version": 1, "sources": [entry]}))
    (filled,) = read_sources(tmp_path, {"release": "2"})
    assert (filled.url, filled.holds) == ("file:///v2.zip", {"VERSION": "2"})
    with pytest.raises(InputError, match="no variable 'release'"):
        read_sources(tmp_path, {"gfx": "gfx942"})
