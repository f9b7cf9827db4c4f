"""Whether a source file means the same with a header precompiled ahead of it."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .conditions import Conditions

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*(?:<(?P<system>[^>]+)>|"(?P<local>[^"]+)")')
_DEFINE = re.compile(r"#\s*define\s+(\w+)")
_GUARD = re.compile(r"\A\s*(?:#line .*\s+)?#\s*ifndef\s+(\w+)\s*\n(?=\s*#\s*define\s+\1\b)")
_HARMLESS = re.compile(r"#\s*(pragma\s+once|line\s.*)")
# Headers that may come before or after PyTorch's alike: its own, HIP's, Python's, and the C and C++ libraries'.
_ORDER_FREE = re.compile(
    r"(ATen|c10|torch|THH|hip|pybind11)/.+|[a-z_]+|(Python|assert|float|limits|math|std[a-z]+|string|time)\.h"
)


def macros_before(
    header: str, source: Path, include_dirs: Sequence[Path], defined: Collection[str] = ()
) -> list[str] | None:
    """The macros that `source` defines before it includes `header`; None if anything else comes first.

    `defined` has the macros of the command line.
    """
    macros: list[str] = []
    conditions = Conditions(dict.fromkeys(defined, True))
    for line, certain in _leading_lines(source, include_dirs, set(), conditions):
        include = _INCLUDE.match(line)
        name = include and (include["system"] or include["local"])
        if name == header and certain:
            return macros
        if define := _DEFINE.match(line):
            macros.append(define[1])
            conditions.defined[define[1]] = certain or None
        elif not (name and _ORDER_FREE.fullmatch(name)) and not _HARMLESS.fullmatch(line):
            return None
    return None


def _leading_lines(
    path: Path, include_dirs: Sequence[Path], seen: set[Path], conditions: Conditions
) -> Iterator[tuple[str, bool]]:
    """The lines that may be compiled and whether they are, with the project's own headers written out in place."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    text = _COMMENT.sub(" ", path.read_text("utf-8-sig", errors="replace").replace("\\\n", ""))
    for line, certain in conditions.taken(filter(None, map(str.strip, _GUARD.sub("#if 1\n", text).splitlines()))):
        include = _INCLUDE.match(line)
        name = include and (include["system"] or include["local"])
        folders = [path.parent, *include_dirs] if include and include["local"] else include_dirs
        found = [folder / name for folder in folders if name and (folder / name).is_file()]
        if found and found[0].parts[0] != "prefix":
            yield from (
                (inner, certain and sure) for inner, sure in _leading_lines(found[0], include_dirs, seen, conditions)
            )
        else:
            yield line, certain
