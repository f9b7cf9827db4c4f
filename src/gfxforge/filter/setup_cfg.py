"""setuptools's setup.cfg."""

import configparser
import re
from collections.abc import Iterator

from gfxforge.core.errors import InputError
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role
from gfxforge.filter.requirements import include

_LISTS: dict[str, Role] = {"install_requires": "required", "setup_requires": "optional", "tests_require": "optional"}


def filter_setup_cfg(text: Text, entry_filter: EntryFilter) -> str:
    try:
        configparser.RawConfigParser().read_file((line for _, line in text.lines()), str(text.path))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        repeated = isinstance(error, configparser.DuplicateOptionError | configparser.DuplicateSectionError)
        cause = "this name is given twice" if repeated else "this is no [section], key = value or indented line"
        raise InputError(f"{text.path}:{line}: {cause}.", "Correct that line.") from None
    if python := re.search(r"(?m)^python[_-]requires\s*[=:](.*)", text.text):
        entry_filter.requires_python(python[1].partition("#")[0], text.origin(python.start()))
    for role, start, value, own_line in _values(text):
        origin = text.origin(start)
        if value.startswith("file:") and not value.startswith("file://"):
            for name in value.removeprefix("file:").split(","):
                include(name.strip(), origin, entry_filter, role, inline=False)
            continue
        # On the key's line setuptools splits at semicolons; what follows one may be a marker all the same.
        items = [value] if own_line or re.search(r";[^;]*['\"]", value) else re.split(r"\s*;\s*", value)
        new = [item if not item or item.startswith("%(") else entry_filter.pypi(item, origin, role) for item in items]
        if new == items:
            continue
        if kept := "; ".join(filter(None, new)):
            text.replace(start, start + len(value), kept)
        elif own_line:
            text.remove_lines(start, start)
        else:
            before = text.text[text.line_start(start) : start]
            text.replace(start - len(before) + len(before.rstrip()), start + len(value), "")
    return text.result()


def _values(text: Text) -> Iterator[tuple[Role, int, str, bool]]:
    """Each line of a list of requirements: its role, its start, its text, and whether it is below its key."""
    section, key_indent = "", None
    role: Role | None = None
    for position, line in text.lines():
        stripped = line.strip()
        if stripped[:1] in ("", "#", ";"):
            continue
        offset = len(line) - len(line.lstrip())
        own_line = key_indent is not None and offset > key_indent
        if not own_line and (header := re.match(r"\[(.+)\]", stripped)):
            section, key_indent, role = header[1], None, None
            continue
        if not own_line and (key := re.match(r"\s*([^=:]*)[=:]\s*", line)):
            key_indent, offset = offset, key.end()
            listed = _LISTS.get(key[1].strip().lower().replace("-", "_")) if section == "options" else None
            role = "optional" if section == "options.extras_require" else listed
        if role and (value := re.split(r"(?:^|\s)#", line[offset:])[0].strip()):
            yield role, position + offset, value, own_line
