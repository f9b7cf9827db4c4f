"""Whether a source file means the same with a header precompiled ahead of it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*(?:<(?P<system>[^>]+)>|"(?P<local>[^"]+)")')
_DEFINE = re.compile(r"#\s*define\s+(\w+)")
_GUARD = re.compile(r"\A\s*#\s*ifndef\s+(\w+)\s*\n(?=\s*#\s*define\s+\1\b)")
# Headers that may come before or after PyTorch's alike: its own, HIP's, and the C and C++ libraries'.
_ORDER_FREE = re.compile(r"(ATen|c10|torch|hip)/.+|[a-z_]+|(assert|float|limits|math|std[a-z]+|string|time)\.h")


def macros_before(header: str, source: Path, include_dirs: Sequence[Path]) -> list[str] | None:
    """The macros that `source` defines before it includes `header`; None if anything else comes first."""
    macros: list[str] = []
    for line in _leading_lines(source, include_dirs, set()):
        include = _INCLUDE.match(line)
        name = include and (include["system"] or include["local"])
        if name == header:
            return macros
        if define := _DEFINE.match(line):
            macros.append(define[1])
        elif not (name and _ORDER_FREE.fullmatch(name)) and line.split() != ["#pragma", "once"]:
            return None
    return None


def _leading_lines(path: Path, include_dirs: Sequence[Path], seen: set[Path]) -> Iterator[str]:
    """The lines of `path`, with the project's own headers written out in place."""
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    text = _COMMENT.sub(" ", path.read_text("utf-8-sig", errors="replace").replace("\\\n", ""))
    for line in filter(None, map(str.strip, _GUARD.sub("", text).splitlines())):
        name = include["local"] if (include := _INCLUDE.match(line)) else None
        found = [folder / name for folder in (path.parent, *include_dirs) if name and (folder / name).is_file()]
        if found and found[0].parts[0] != "prefix":
            yield from _leading_lines(found[0], include_dirs, seen)
        else:
            yield line
