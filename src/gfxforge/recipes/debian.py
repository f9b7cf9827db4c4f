"""Fetches a Debian package, or the upstream tarball of a source package, by hash, on any Linux and without root."""

import getpass
import lzma
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.parser import HeaderParser
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from gfxforge.core import process
from gfxforge.core.errors import disk_full
from gfxforge.core.files import decode, locked, replacing, sha256_of
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.core.progress import log, step
from gfxforge.core.scratch import scratch_folder
from gfxforge.net import download
from gfxforge.net.download import HashMismatchError, NotFoundError, UnreachableError
from gfxforge.net.pip_settings import as_url
from gfxforge.net.urls import redact, split_login, without_login

# Files leave a suite when they are superseded; this archive keeps them all. It limits its rate, so it comes last.
SNAPSHOT_ARCHIVE = "https://snapshot.debian.org"
ROOT = Path("/")
MAX_INDEX_BYTES = 256 * 2**20

# Ubuntu knows Debian's own mirror from python-apt's data. And a site that mirrors its system often has /debian too.
_KNOWN_MIRRORS = (
    ("usr/share/python-apt/templates/Debian.info", r"(?m)^BaseURI: *(\S+)/debian/?$"),
    ("usr/share/debootstrap/scripts/debian-common", r"(https?://\S+)/debian\b"),
    ("etc/apt/sources.list", r"(?m)^[^#\n]*?(https?://(?![^/]*ubuntu\.com)\S+?)/ubuntu\b"),
    ("etc/apt/sources.list.d/ubuntu.sources", r"(?m)^URIs: *(https?://(?![^/]*ubuntu\.com)\S+?)/ubuntu\b"),
    ("etc/yum.repos.d/*.repo", r"(?m)^baseurl *= *(https?://[^\s$]+?)/(?:rocky|almalinux|centos|centos-stream|epel)/"),
)
# With stock repositories, dnf keeps the public mirrors near this machine. Many of them carry Debian as well.
_DNF_LISTS = ("var/cache/dnf/*/metalink.xml", "var/cache/dnf/*/mirrorlist")
_LISTED_HOST = re.compile(r"(?:^|>)(https?://[^/\s<]+)/", re.MULTILINE)
MOST_LISTED = 6

_updated: set[tuple[Path, str]] = set()


def fetch(filename: str, suite: str, sha256: str, sha1: str) -> Path:
    target = cache_entry("debian", f"{sha256}{Path(filename).suffix}")
    if target.is_file() and sha256_of(target) == sha256:
        return target
    failures, mismatch = [], None
    with step(f"fetching {filename}"):
        for name, way in _ways(filename, suite, sha256, sha1, target):
            try:
                way()
                return target
            except UnreachableError as error:
                failures.append(f"\n  {name}: {error.message}")
            except HashMismatchError as error:
                mismatch = mismatch or error
    raise mismatch or UnreachableError(
        f"cannot fetch {filename}.{''.join(failures)}",
        "Name a Debian mirror in GFXFORGE_DEBIAN_MIRROR, or a folder or URL with the file in GFXFORGE_DEBIAN_FILES.",
    )


def _ways(
    filename: str, suite: str, sha256: str, sha1: str, target: Path
) -> Iterator[tuple[str, Callable[[], object]]]:
    if folder := os.environ.get("GFXFORGE_DEBIAN_FILES"):
        url = f"{as_url(folder).rstrip('/')}/{quote(filename)}"
        yield "GFXFORGE_DEBIAN_FILES", partial(download.fetch, url, target, sha256)
    has_apt, chosen = shutil.which("apt-get"), os.environ.get("GFXFORGE_DEBIAN_MIRROR")
    mirror = as_url(chosen).rstrip("/") if chosen else has_apt and _system_mirror()
    if mirror and has_apt:  # apt has the site's proxy and logins
        yield "apt", partial(_with_apt, mirror, suite, filename, target, sha256)
    for candidate in [] if mirror and has_apt else [mirror] if mirror else _known_mirrors():
        yield "the mirror", partial(_from_pool, candidate, suite, filename, target, sha256)
    if not mirror:
        _advise_a_mirror()
    archive = as_url(os.environ.get("GFXFORGE_DEBIAN_SNAPSHOT") or SNAPSHOT_ARCHIVE).rstrip("/")
    url = f"{archive}/file/{sha1}"
    yield "the snapshot archive", partial(download.fetch, url, target, sha256, attempts=download.PATIENT_ATTEMPTS)


@cache
def _advise_a_mirror() -> None:
    log.warning("Debian's snapshot archive is slow, and limits its rate. Name a mirror in GFXFORGE_DEBIAN_MIRROR.")


def _known_mirrors() -> list[str]:
    found: list[str] = []
    for files, pattern in _KNOWN_MIRRORS:
        for path in sorted(ROOT.glob(files)):
            with suppress(OSError):
                found += re.findall(pattern, decode(path.read_bytes()))[:1]
    listed: list[str] = []
    for path in (path for files in _DNF_LISTS for path in sorted(ROOT.glob(files))):
        with suppress(OSError):
            listed += _LISTED_HOST.findall(decode(path.read_bytes()))
    return [f"{base}/debian" for base in dict.fromkeys([*found, *list(dict.fromkeys(listed))[:MOST_LISTED]])]


def _from_pool(mirror: str, suite: str, filename: str, target: Path, sha256: str) -> None:
    """What apt does, for a system without it."""
    if filename.endswith(".deb"):
        listing = _binary_packages(mirror, suite)
        if isinstance(listing, UnreachableError):
            raise listing
        if filename not in listing:
            raise NotFoundError(f"{suite} on {redact(mirror)} has no {filename}.")
        place, size = listing[filename]
    else:
        source = filename.partition("_")[0]
        place, size = f"pool/main/{source[: 4 if source.startswith('lib') else 1]}/{source}/{filename}", None
    download.fetch(f"{mirror}/{quote(place)}", target, sha256, size)


@cache
def _binary_packages(mirror: str, suite: str) -> dict[str, tuple[str, int | None]] | UnreachableError:
    """The place and size of each file, by name. A failure is kept too, or each of a dozen files would wait for it."""
    url = f"{mirror}/dists/{suite}/main/binary-amd64/Packages.xz"
    try:
        text = decode(lzma.LZMADecompressor().decompress(download.read(url), MAX_INDEX_BYTES))
    except UnreachableError as error:
        return error
    except lzma.LZMAError:
        return UnreachableError(f"{redact(url)} is not a list of Debian's packages.")
    listing = {}
    for stanza in map(HeaderParser().parsestr, text.split("\n\n")):
        if place := stanza["Filename"]:
            size = stanza["Size"] or ""
            listing[place.rpartition("/")[2]] = place, int(size) if size.isdecimal() else None
    return listing


@cache
def _system_mirror() -> str | None:
    """The mirror that this machine's apt uses for Debian itself. Ubuntu and others have none."""
    listing = process.run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    return next((url for url in listing.stdout.split() if url.rstrip("/").endswith("/debian")), None)


def _apt(kind: str, mirror: str, suite: str, state: Path, private: Path) -> list[str]:
    """apt-get with a sources list of its own, brought up to date. The mirror's login goes into `private` alone."""
    url = split_login(mirror)[0]
    # apt names its lists after the URL.
    lists = (state if without_login(url) == url else private) / "lists"
    (lists / "partial").mkdir(parents=True, exist_ok=True)
    # The sha256 is the proof. An older system's keyring may not know the suite's present key.
    (private / "sources.list").write_text(f"{kind} [trusted=yes arch=amd64] {mirror} {suite} main\n")
    options = {
        "Dir::Etc::SourceList": private / "sources.list",
        "Dir::Etc::SourceParts": os.devnull,
        "Dir::State::Lists": lists,
        "Dir::State::status": os.devnull,
        "Dir::Cache": private,
        "APT::Sandbox::User": getpass.getuser(),
        "Acquire::Languages": "none",
    }
    command = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in options.items())]
    if (lists, mirror) not in _updated:
        _check(process.run([*command, "update", "--error-on=any"], timeout=600), state)
        _updated.add((lists, mirror))
    return command


def _with_apt(mirror: str, suite: str, filename: str, target: Path, sha256: str) -> None:
    package, version, *_ = filename.split("_")
    if filename.endswith(".deb"):
        kind, request = "deb", ["download", f"{package}={version}"]
    else:
        # A tarball's name lacks Debian's revision, so this asks for the suite's present one.
        kind, request = "deb-src", ["source", "--only-source", "--download-only", "--tar-only", package]
    state = cache_tree("debian", suite if kind == "deb" else f"{suite}-source")
    with locked(state / "apt.lock", "apt"), scratch_folder(state) as scratch, scratch_folder() as private:
        _check(process.run([*_apt(kind, mirror, suite, state, private), *request], cwd=scratch, timeout=1800), state)
        # apt puts a version's epoch into the name of a .deb.
        file = next(scratch.glob("*.deb" if kind == "deb" else filename), None)
        if not file:
            raise UnreachableError(f"{suite} has moved on to another version of {package}.")
        if (actual := sha256_of(file)) != sha256:
            raise HashMismatchError(filename, sha256, actual)
        with replacing(target) as fetched:
            file.rename(fetched)


def _check(result: process.Result, state: Path) -> None:
    if not result.ok:
        errors = [line[3:] for line in result.stderr.splitlines() if line.startswith("E: ")]
        cause = redact(errors[0]) if errors else "it timed out" if result.timed_out else "it failed"
        raise disk_full(result.stderr, state) or UnreachableError(cause)
