"""Which files of a prefix each installed package wrote."""

import base64
import csv
import hashlib
import json
import os
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.core.files import decode, write_text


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


def rewrite(file: Path, text: str) -> None:
    """Replaces a file of a .dist-info folder, and its row in the RECORD. The old ones are links into uv's cache."""
    write_text(file, text)
    digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
    place, record = f"{file.parent.name}/{file.name},", file.with_name("RECORD")
    rows = [row for row in decode(record.read_bytes()).splitlines() if not row.startswith(place)]
    write_text(record, "\n".join([*rows, f"{place}sha256={digest},{len(text.encode())}", ""]))
