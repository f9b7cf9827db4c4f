"""Mending the tags of an installed wheel. `pip check` crashes on one that is malformed, as ITK's are."""

import base64
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from gfxforge.core.files import write_text

_TAG = re.compile(r"(?im)^Tag:(.*)\n?")


def mend(prefix: Path, wheels: Iterable[str]) -> None:
    """`wheels` are file names. Their tags, which the installer went by, replace those that cannot be read."""
    tags = {name: found for name, _, _, found in map(parse_wheel_filename, wheels)}
    for file in prefix.glob("lib/python3.??/site-packages/*.dist-info/WHEEL"):
        name = canonicalize_name(file.parent.name.partition("-")[0])
        text = file.read_text(encoding="utf-8") if name in tags else ""
        if all(tag.count("-") == 2 for tag in _TAG.findall(text)):
            continue
        text = "\n".join([_TAG.sub("", text).rstrip(), *sorted(f"Tag: {tag}" for tag in tags[name]), ""])
        write_text(file, text)  # a new file: the old one is a link into uv's cache
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        place, record = f"{file.parent.name}/WHEEL,", file.with_name("RECORD")
        lines = record.read_text(encoding="utf-8").splitlines()
        entry = f"{place}sha256={digest},{len(text.encode())}"
        write_text(record, "".join(f"{entry if line.startswith(place) else line}\n" for line in lines))
