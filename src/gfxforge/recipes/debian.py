"""Fetches a Debian package, or the upstream tarball of a source package, by hash, on any Linux and without root."""

import getpass
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import quote

from gfxforge.core import process
from gfxforge.core.errors import disk_full
from gfxforge.core.files import locked, replacing, sha256_of
from gfxforge.core.paths import cache_dir
from gfxforge.core.progress import step
from gfxforge.net import download
from gfxforge.net.download import HashMismatchError, UnreachableError
from gfxforge.net.urls import redact

# Files leave a suite when they are superseded; this archive keeps them all.
SNAPSHOT_ARCHIVE = "https://snapshot.debian.org"


def fetch(filename: str, suite: str, sha256: str, sha1: str) -> Path:
    target = cache_dir("debian") / f"{sha256}{Path(filename).suffix}"
    if target.is_file() and sha256_of(target) == sha256:
        return target
    ways: dict[str, Callable[[], object]] = {}
    if folder := os.environ.get("GFXFORGE_DEBIAN_FILES"):
        url = folder.rstrip("/") if "://" in folder else Path(folder).absolute().as_uri()
        ways["GFXFORGE_DEBIAN_FILES"] = lambda: download.fetch(f"{url}/{quote(filename)}", target, sha256)
    if shutil.which("apt-get") and (mirror := os.environ.get("GFXFORGE_DEBIAN_MIRROR") or _system_mirror()):
        ways["apt"] = lambda: _with_apt(mirror, suite, filename, target, sha256)
    archive = os.environ.get("GFXFORGE_DEBIAN_SNAPSHOT", SNAPSHOT_ARCHIVE).rstrip("/")
    ways["the snapshot archive"] = lambda: download.fetch(f"{archive}/file/{sha1}", target, sha256)

    failures = []
    with step(f"fetching {filename}"):
        for name, way in ways.items():
            try:
                way()
                return target
            except UnreachableError as error:
                failures.append(f"\n  {name}: {error.message}")
    raise UnreachableError(
        f"cannot fetch {filename}.{''.join(failures)}",
        "Name a Debian mirror in GFXFORGE_DEBIAN_MIRROR, or a folder or URL with the file in GFXFORGE_DEBIAN_FILES.",
    )


@cache
def _system_mirror() -> str | None:
    """The mirror that this machine's apt uses for Debian itself. Ubuntu and others have none."""
    listing = process.run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    return next((url for url in listing.stdout.split() if url.rstrip("/").endswith("/debian")), None)


@cache
def _apt(kind: str, mirror: str, suite: str, state: Path) -> list[str]:
    """apt-get with a sources list of its own, brought up to date."""
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    # The sha256 is the proof. An older system's keyring may not know the suite's present key.
    (state / "sources.list").write_text(f"{kind} [trusted=yes arch=amd64] {mirror} {suite} main\n")
    options = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": os.devnull,
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": os.devnull,
        "Dir::Cache": state,
        "APT::Sandbox::User": getpass.getuser(),
        "Acquire::Languages": "none",
    }
    command = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in options.items())]
    _check(process.run([*command, "update", "--error-on=any"], timeout=600), state)
    return command


def _with_apt(mirror: str, suite: str, filename: str, target: Path, sha256: str) -> None:
    package, version, *_ = filename.split("_")
    if filename.endswith(".deb"):
        kind, request = "deb", ["download", f"{package}={version}"]
    else:
        # A tarball's name lacks Debian's revision, so this asks for the suite's present one.
        kind, request = "deb-src", ["source", "--only-source", "--download-only", "--tar-only", package]
    state = cache_dir("debian", suite if kind == "deb" else f"{suite}-source")
    with locked(state / "apt.lock", "apt"), tempfile.TemporaryDirectory(dir=state) as scratch:
        _check(process.run([*_apt(kind, mirror, suite, state), *request], cwd=Path(scratch), timeout=1800), state)
        # apt puts a version's epoch into the name of a .deb.
        file = next(Path(scratch).glob("*.deb" if kind == "deb" else filename), None)
        if not file:
            raise UnreachableError(f"{suite} has moved on to another version of {package}.")
        if (actual := sha256_of(file)) != sha256:
            raise HashMismatchError(filename, sha256, actual)
        with replacing(target) as partial:
            file.rename(partial)


def _check(result: process.Result, state: Path) -> None:
    if not result.ok:
        errors = [line[3:] for line in result.stderr.splitlines() if line.startswith("E: ")]
        cause = redact(errors[0]) if errors else "it timed out" if result.timed_out else "it failed"
        raise disk_full(result.stderr, state) or UnreachableError(cause)
