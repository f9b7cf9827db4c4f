"""Mending the tags of an installed wheel. `pip check` crashes on one that is malformed, as ITK's are."""

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from gfxforge.install import owners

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
        owners.rewrite(file, text)
