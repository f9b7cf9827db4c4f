"""Files for pixi, conda-lock, conda and micromamba. They hold this user's URLs, with variables in place of secrets."""

import hashlib
import io
import re
from typing import Any

import tomlkit
from rattler import PackageRecord, RepoDataRecord
from ruamel.yaml import YAML

from gfxforge.conda import closure, package_cache
from gfxforge.conda.package_cache import Artifact, CachedPackage
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.progress import log
from gfxforge.envs.conda_solve import Channels
from gfxforge.install.forecast import artifacts
from gfxforge.install.own_channel import OwnChannel, own_packages
from gfxforge.install.selection import Selection
from gfxforge.lock.pixi_manifest import inline
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.net.urls import VARIABLE, local_path, without_login
from gfxforge.pins.lockfile import PypiPin

PLATFORM = "linux-64"


def explicit(selection: Selection, own_channel: OwnChannel) -> str:
    lines = [_heading(selection), f"# platform: {PLATFORM}", "@EXPLICIT"]
    lines += [f"{_url_of(record)}#{_sha256(record)}" for record in _records(selection, own_channel)]
    if pins := selection.pins.pypi:
        lines += [f"# pip {pin.name} @ {_url(pin, selection, hashed=True)}" for pin in pins]
        log.warning(
            "conda skips the %d distributions from PyPI, which are comments in this format. Install them afterwards:\n"
            "  sed -n 's/^# pip //p' FILE | python -m pip install --no-deps --no-build-isolation -r /dev/stdin",
            len(pins),
        )
    return "\n".join([*lines, ""])


def conda_lock(selection: Selection, own_channel: OwnChannel) -> str:
    def entry(name: str, version: str, manager: str, needs: dict[str, str], url: str, **hashes: str) -> dict[str, Any]:
        fields = {"name": name, "version": version, "manager": manager, "platform": PLATFORM, "dependencies": needs}
        return fields | {"url": url, "hash": hashes, "category": "main", "optional": False}

    records, packages = _records(selection, own_channel), []
    for record in records:
        if not record.md5:
            raise GfxforgeError(f"conda-lock needs an md5 for {record.file_name}, and its channel gives none.")
        needs = {closure.name_of(spec): spec.partition(" ")[2] for spec in record.depends}
        hashes = {"md5": record.md5.hex(), "sha256": _sha256(record)}
        packages.append(entry(record.name.normalized, str(record.version), "conda", needs, _url_of(record), **hashes))
    for pin in selection.pins.pypi:
        hashes = {"sha256": pin.sha256} if pin.sha256 else {}
        packages.append(entry(pin.name, pin.version or "0", "pip", {}, _url(pin, selection), **hashes))
    metadata = {
        "content_hash": {PLATFORM: selection.identity},
        "channels": [{"url": url, "used_env_vars": VARIABLE.findall(url)} for url in _channels(records)],
        "platforms": [PLATFORM],
        "sources": [],
    }
    return _yaml(selection, {"version": 1, "metadata": metadata, "package": packages})


def environment_yml(selection: Selection, own_channel: OwnChannel) -> str:
    records, ours = _records(selection, own_channel, solved=True), {pin.name for pin in selection.pins.own}
    own = _channels([record for record in records if record.name.normalized in ours])
    others = [url for url in _channels(records) if url not in own]
    # Under strict priority the first channel with a name wins. The emulator takes conda-forge's pytorch, not ours.
    first = [url for url in own if selection.variant.runtime == "rocm" or "/label/" in url]
    dependencies: list[Any] = sorted(f"{record.name.normalized}={record.version}={record.build}" for record in records)
    if pins := selection.pins.pypi:
        if not any(record.name.normalized == "pip" for record in records):
            dependencies.append("pip")
        dependencies.append({"pip": [_pip_line(pin, selection) for pin in pins]})
        log.warning(
            "pip would add what the lock leaves out, and build sources against PyPI's torch. Create it with:\n"
            "  PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0 conda env create --file FILE"
        )
    # No `nodefaults`: conda 26.7 takes it for a channel's name, and every package is pinned to its build anyway.
    channels = [*dict.fromkeys([*first, *others, *own])]
    return _yaml(selection, {"name": selection.lock.env, "channels": channels, "dependencies": dependencies})


def _pip_line(pin: PypiPin, selection: Selection) -> str:
    url = _url(pin, selection, hashed=True)
    return f"-e {url}" if pin.editable else f"{pin.name} @ {url}"


def _yaml(selection: Selection, document: dict[str, Any]) -> str:
    text, yaml = io.StringIO(), YAML()
    yaml.width = 2**16
    yaml.dump(document, text)
    return f"{_heading(selection)}\n{text.getvalue()}"


def pixi(selection: Selection, own_channel: OwnChannel) -> str:
    records = sorted(_records(selection, own_channel, solved=True), key=lambda record: record.name.normalized)
    pins = selection.pins
    workspace = {"name": selection.lock.env, "channels": _channels(records), "platforms": [PLATFORM]}
    document: dict[str, Any] = {
        # Every package is pinned to its file, so no channel need outrank another.
        "workspace": workspace | {"channel-priority": "disabled", "conda-pypi-map": inline({})},
        "dependencies": {
            record.name.normalized: inline(
                {"version": f"=={record.version}", "build": record.build, "sha256": _sha256(record)}
            )
            for record in records
        },
    }
    if pins.pypi:
        document["pypi-dependencies"] = {pin.name: inline(_pixi_source(pin, selection)) for pin in pins.pypi}
        brought = (*pins.from_conda, *(pin.name for pin in pins.ported))
        # Without these pixi would put PyPI's torch over conda's pytorch.
        never = {name: inline({"version": "*", "env-markers": "sys_platform == 'never'"}) for name in brought}
        document["pypi-options"] = {
            "no-build-isolation": [pin.name for pin in pins.pypi if not pin.is_wheel],
            "dependency-overrides": never,
        }
    if names := sorted(set(VARIABLE.findall(text := tomlkit.dumps(document)))):
        log.warning("pixi reads no variables in a URL: fill in %s, as with envsubst, before it runs", ", ".join(names))
    return f"{_heading(selection)}\n{text}"


def _pixi_source(pin: PypiPin, selection: Selection) -> dict[str, Any]:
    below = {"subdirectory": pin.subdirectory} if pin.subdirectory else {}
    if pin.git:
        return {"git": pin.git, "rev": pin.commit} | below
    url = selection.locations.locate(pin, selection.lock.path.parent)
    path = local_path(url)
    return ({"path": str(path)} | ({"editable": True} if pin.editable else {})) if path else {"url": url} | below


def _heading(selection: Selection) -> str:
    return f"# {selection}, exported by gfxforge. Its URLs are this site's: keep the lock in git, not this file."


def _records(selection: Selection, own_channel: OwnChannel, *, solved: bool = False) -> list[RepoDataRecord]:
    """Every conda package, each after what it depends on. `solved` is for a format whose tool solves again."""
    pins = selection.pins.conda
    own = [listed.record for listed in own_packages(selection, own_channel, build=False)]
    channels = Channels({pin.channel for pin in pins} - {CONDA_FORGE})
    others = channels.records(pins)
    gone = [pin for pin in pins if pin not in others]
    if gone and solved:
        raise GfxforgeError(
            f"this format is solved again, and its channel's index lacks {', '.join(pin.file for pin in gone)}.",
            "Use --format explicit or conda-lock, which name the files themselves, or lock again.",
        )
    # A file that is marked broken leaves the index, and can still be downloaded.
    others |= {pin: _from_file(artifact) for pin, artifact in zip(gone, artifacts(gone), strict=True)}
    for pin, record in others.items():
        record.channel = without_login(channels.urls[pin.channel])
        record.url = without_login(f"{channels.urls[pin.channel]}/{pin.file}")
    records = {record.name.normalized: record for record in (*own, *map(others.__getitem__, pins))}
    return [records[record.name.normalized] for record in PackageRecord.sort_topologically(list(records.values()))]


def _from_file(artifact: Artifact) -> RepoDataRecord:
    file = package_cache.archive(artifact)
    record = CachedPackage(artifact, file).record()
    with file.open("rb") as stream:
        record.md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).digest()
    return record


def _url_of(record: RepoDataRecord) -> str:
    """rattler percent-encodes a variable's braces."""
    return re.sub(r"\$%7B(\w+)%7D", r"${\1}", record.url)


def _channels(records: list[RepoDataRecord]) -> list[str]:
    return sorted({record.channel for record in records})


def _sha256(record: RepoDataRecord) -> str:
    return (record.sha256 or b"").hex()


def _url(pin: PypiPin, selection: Selection, *, hashed: bool = False) -> str:
    url = f"git+{pin.git}@{pin.commit}" if pin.git else selection.locations.locate(pin, selection.lock.path.parent)
    fragment = [f"sha256={pin.sha256}"] if hashed and pin.sha256 else []
    fragment += [f"subdirectory={pin.subdirectory}"] if pin.subdirectory else []
    return f"{url}#{'&'.join(fragment)}" if fragment else url
