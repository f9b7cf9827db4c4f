"""Which installed distribution owns which file, by their RECORDs."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.core.files import decode
from gfxforge.formats.region import opened

MAX_RECORD_BYTES = 64 * 2**20


@dataclass(frozen=True, eq=False)
class Owner:
    name: str
    version: str
    hashes: dict[str, str]  # by the path in site-packages; empty where none is stated

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


def recorded(folder: Path) -> dict[str, str]:
    """The files that a `.dist-info` folder lists, with their hashes."""
    if not (folder / "RECORD").is_file():
        return {}
    with opened(folder / "RECORD") as region:
        lines = decode(region.peek(0, MAX_RECORD_BYTES)).replace("\0", "").splitlines()
    rows = csv.reader(line[:8192] for line in lines if line.count('"') % 2 == 0)
    return {row[0]: "".join(row[1:2]) for row in rows if row}


def owners(site_packages: Path) -> Iterator[Owner]:
    for folder in sorted(site_packages.glob("*.dist-info")):
        name, _, version = folder.stem.partition("-")
        try:
            yield Owner(canonicalize_name(name), version, recorded(folder))
        except PermissionError:
            continue  # it has a finding of its own
