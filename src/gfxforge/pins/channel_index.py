"""Finding a lock's own packages in a channel, by their inputs."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rattler import PackageRecord, RepoDataRecord

from gfxforge.conda import closure
from gfxforge.conda.package_cache import Artifact
from gfxforge.core.errors import GfxforgeError
from gfxforge.net import condarc, download
from gfxforge.net.urls import local_path, redact, without_login
from gfxforge.pins.lockfile import OwnPin, Pins


@dataclass(frozen=True)
class Listed:
    """A file and what the channel's index says of it."""

    artifact: Artifact
    record: RepoDataRecord
    wheels: Mapping[str, str]  # the sha256 of each vendor's wheel in it, by name


class ChannelIndex:
    def __init__(self, location: str) -> None:
        self.url = condarc.as_url(location)
        self.folder: Path | None = local_path(self.url)
        self._read: dict[tuple[str, str], Mapping[str, Any]] = {}

    def __str__(self) -> str:
        return str(self.folder or redact(self.url))

    def url_of(self, label: str | None) -> str:
        return f"{self.url}/label/{label}" if label else self.url

    def find(self, pin: OwnPin) -> Listed | None:
        """The build with the pin's inputs and number, or else the first. A channel keeps its files, so it stays so."""
        url = self.url_of(pin.label)
        entries = self._entries(url, pin.subdir)
        pattern = re.compile(re.escape(f"{pin.name}-{pin.version}-{pin.build}_") + r"(\d+)\.conda")
        builds = {int(match[1]): name for name in entries if (match := pattern.fullmatch(name))}
        if not builds:
            return None
        number = pin.number if pin.number in builds else min(builds)
        filename = builds[number]
        entry = entries[filename]
        if not re.fullmatch(r"[0-9a-f]{64}", str(entry.get("sha256"))):
            raise GfxforgeError(f"the index of {self} gives no sha256 for {filename}.", "Index the channel again.")
        artifact = Artifact(url, f"{pin.subdir}/{filename}", entry["sha256"], entry.get("size", 0))
        record = PackageRecord(
            pin.name,
            pin.version,
            f"{pin.build}_{number}",
            number,
            pin.subdir,
            depends=entry.get("depends", []),
            constrains=entry.get("constrains", []),
            sha256=bytes.fromhex(artifact.sha256),
            md5=bytes.fromhex(entry["md5"]) if entry.get("md5") else None,
        )
        located = RepoDataRecord(record, filename, without_login(artifact.url), without_login(url))
        return Listed(artifact, located, {wheel["name"]: wheel["sha256"] for wheel in entry.get("vendor_wheels", [])})

    def with_hash(self, pin: OwnPin) -> OwnPin:
        """`pin`, and if it has no sha256, that of this channel's file."""
        resolved = not any(wheel.unresolved for wheel in pin.wheels)
        if pin.sha256 or not resolved or not (listed := self.find(pin)):
            return pin
        return pin.model_copy(update={"number": listed.record.build_number, "sha256": listed.artifact.sha256})

    def _entries(self, url: str, subdir: str) -> Mapping[str, Any]:
        if (url, subdir) not in self._read:
            index = f"{url}/{subdir}/repodata.json"
            try:
                self._read[url, subdir] = dict(json.loads(download.read(index)).get("packages.conda", {}))
            except download.NotFoundError:
                self._read[url, subdir] = {}
            except (ValueError, AttributeError, TypeError):
                raise GfxforgeError(f"{redact(index)} is not a channel's index.", "Check --channel.") from None
        return self._read[url, subdir]


def unmet_needs(listed: Iterable[Listed], pins: Pins) -> list[str]:
    """What our packages, as they were built, need and the lock does not hold."""
    own: dict[str, PackageRecord] = {entry.record.name.normalized: entry.record for entry in listed}
    records = own | {pin.name: PackageRecord(pin.name, pin.version, pin.build, 0, "noarch") for pin in pins.conda}
    return [
        f"{name} needs {spec}"
        for name, record in own.items()
        for spec in closure.unmet(record.depends, record.constrains, records)
        if not spec.startswith("__")  # the system's part is for `doctor`: the node may not be this machine
    ]
