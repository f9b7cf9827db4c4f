"""Which files of a prefix each installed package wrote."""

import csv
import json
import os
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.core.files import decode


def conda_files(prefix: Path, stem: str) -> list[str]:
    record = f"conda-meta/{stem}.json"
    return [record, *json.loads((prefix / record).read_bytes())["files"]]


def distributions(prefix: Path) -> dict[str, Path]:
    """Each .dist-info folder, by canonical name."""
    folders = prefix.glob("lib/python3.??*/site-packages/*.dist-info")
    return {canonicalize_name(folder.name.partition("-")[0]): folder for folder in folders}


def distribution_files(prefix: Path, dist_info: Path) -> list[str]:
    site, rows = (
        dist_info.parent.relative_to(prefix),
        csv.reader(decode((dist_info / "RECORD").read_bytes()).splitlines()),
    )
    return [os.path.normpath(f"{site}/{row[0]}") for row in rows if row]
