"""Upstream tarballs from a Debian mirror on loopback, through the real apt."""

import hashlib
import shutil

import pytest

from gfxforge.net.download import HashMismatchError, UnreachableError
from gfxforge.recipes import debian
from support.servers import serve_folder

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="this system has no apt")

CONTENT = b"the tarball"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    (tmp_path / "pool").mkdir()
    (tmp_path / "pool/lib_2.0.orig.tar.xz").write_bytes(CONTENT)
    (tmp_path / "dists/sid/main/source").mkdir(parents=True)
    files = "".join(f" {SHA256} {len(CONTENT)} {name}\n" for name in ("lib_2.0-1.dsc", "lib_2.0.orig.tar.xz"))
    index = f"Package: lib\nBinary: lib\nVersion: 2.0-1\nDirectory: pool\nChecksums-Sha256:\n{files}"
    (tmp_path / "dists/sid/main/source/Sources").write_text(index)
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path / "cache"))
    with serve_folder(tmp_path) as url:
        monkeypatch.setenv("GFXFORGE_DEBIAN_MIRROR", url)
        monkeypatch.setenv("GFXFORGE_DEBIAN_SNAPSHOT", url)
        yield tmp_path


def test_only_the_tarball_is_fetched_and_its_hash_is_checked():
    with pytest.raises(HashMismatchError):
        debian.fetch("lib_2.0.orig.tar.xz", "sid", "0" * 64, "0" * 40)
    assert debian.fetch("lib_2.0.orig.tar.xz", "sid", SHA256, "0" * 40).read_bytes() == CONTENT


def test_a_superseded_tarball_comes_from_the_snapshot_archive(mirror):
    sha1 = hashlib.sha1(CONTENT).hexdigest()
    with pytest.raises(UnreachableError, match="sid has moved on to another version of lib"):
        debian.fetch("lib_1.0.orig.tar.xz", "sid", SHA256, sha1)
    (mirror / "file").mkdir()
    (mirror / "file" / sha1).write_bytes(CONTENT)
    assert debian.fetch("lib_1.0.orig.tar.xz", "sid", SHA256, sha1).read_bytes() == CONTENT
