"""Debian's files on a system that is not Debian."""

import functools
import hashlib
import lzma
import shutil
from types import SimpleNamespace

import pytest

from gfxforge.net.download import UnreachableError
from gfxforge.recipes import debian
from support.servers import QuietFiles, serve
from support.sites import write_files

CONTENT = "the file"
HASHES = hashlib.sha256(CONTENT.encode()).hexdigest(), hashlib.sha1(CONTENT.encode()).hexdigest()
DEB, TARBALL = "libtiny-dev_1+dfsg-1~exp1_all.deb", "libtiny_1.orig.tar.xz"
POOL = "pool/main/libt/libtiny"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A mirror at /debian, and a snapshot archive that first refuses as often as `refusals` says."""
    state = SimpleNamespace(asked=[], refusals=0, folder=tmp_path / "served")
    write_files(state.folder, {f"debian/{POOL}/{DEB}": CONTENT, f"debian/{POOL}/{TARBALL}": CONTENT})
    write_files(state.folder, {f"file/{HASHES[1]}": CONTENT, "debian/dists/sid/main/binary-amd64/Packages.xz": ""})
    listing = f"Package: other\nFilename: pool/o.deb\n\nPackage: libtiny-dev\nFilename: {POOL}/{DEB}\nSize: 8\n"
    next(state.folder.rglob("Packages.xz")).write_bytes(lzma.compress(listing.encode()))

    class Handler(QuietFiles):
        def send_head(self):
            state.asked.append(self.path.split("/")[1])
            if state.asked[-1] == "file" and state.asked.count("file") <= state.refusals:
                return self.send_error(429)
            return super().send_head()

    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setattr(debian, "ROOT", tmp_path / "system")
    monkeypatch.delenv("GFXFORGE_DEBIAN_FILES", raising=False)
    with serve(functools.partial(Handler, directory=state.folder)) as state.url:
        monkeypatch.setenv("GFXFORGE_DEBIAN_MIRROR", f"{state.url}/debian")
        monkeypatch.setenv("GFXFORGE_DEBIAN_SNAPSHOT", state.url)
        yield state
    debian._binary_packages.cache_clear()
    debian._advise_a_mirror.cache_clear()


@pytest.mark.parametrize("name", [DEB, TARBALL])
@pytest.mark.parametrize(
    "system",
    [
        {},
        {"usr/share/python-apt/templates/Debian.info": "Suite: sid\nBaseURI: {}/debian/\n"},
        {"etc/apt/sources.list": "deb {}/ubuntu noble main\n"},
        {"etc/yum.repos.d/site.repo": "[baseos]\nbaseurl={}/rocky/$releasever/BaseOS/\n"},
        {"var/cache/dnf/epel-1/metalink.xml": '<metalink>\n<url type="http">{}/pub/epel/9/repomd.xml</url></metalink>'},
        {"var/cache/dnf/baseos-1/mirrorlist": "# country = FI\n{}/rocky/9/BaseOS/x86_64/os/\n"},
    ],
    ids=["named", "ubuntu", "ubuntu's mirror", "rocky's mirror", "stock epel", "stock rocky"],
)
def test_an_ordinary_mirror_comes_before_the_archive_and_needs_no_apt(server, monkeypatch, name, system):
    if system:
        monkeypatch.delenv("GFXFORGE_DEBIAN_MIRROR")
        write_files(debian.ROOT, {path: text.format(server.url) for path, text in system.items()})
    assert debian.fetch(name, "sid", *HASHES).read_text() == CONTENT
    assert set(server.asked) == {"debian"}


def test_the_archive_is_waited_for(server, monkeypatch, waits, caplog):
    monkeypatch.delenv("GFXFORGE_DEBIAN_MIRROR")
    server.refusals = 10
    assert debian.fetch(DEB, "sid", *HASHES).read_text() == CONTENT
    assert sum(waits) > 180 and "GFXFORGE_DEBIAN_MIRROR" in caplog.text


def test_a_mirror_with_other_bytes_is_passed_over(server):
    write_files(server.folder, {f"debian/{POOL}/{DEB}": "damaged"})
    assert debian.fetch(DEB, "sid", *HASHES).read_text() == CONTENT


def test_a_web_page_is_named_as_such(server):
    write_files(server.folder, {f"file/{HASHES[1]}": "<html>Too many requests</html>"})
    with pytest.raises(UnreachableError, match=r"the snapshot archive: .* sent a web page"):
        debian.fetch("gone_1_all.deb", "sid", *HASHES)
