"""Whether a source file means the same with a header precompiled ahead of it."""

import re
from pathlib import Path

from .preprocessed import Code, Library, Preprocessed

_DIRECTIVE = re.compile(r"#(?:(?:define|undef) (?P<macro>\w+)|include|pragma once)")
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:\\\n|.)*)", re.MULTILINE)
# Headers that may come before or after PyTorch's alike: its own, HIP's, Python's, and the C and C++ libraries'.
_ORDER_FREE = re.compile(
    r"(ATen|c10|torch|TH[CH]|hip|pybind11)/.+|[a-z_]+|(Python|assert|float|limits|math|std[a-z]+|string|time)\.h"
    r"|cuda(_runtime|_runtime_api|_fp16|_bf16)?\.h|device_launch_parameters\.h|"
)


def macros_before(header: str, unit: Preprocessed, folder: Path = Path()) -> list[str] | None:
    """The macros that the project sets or unsets before it includes `header`; None if anything else comes first."""
    macros: list[str] = []
    libraries: list[Library] = []
    reached: dict[str, int] = {}
    for part in unit.parts:
        if isinstance(part, Code):
            directives = [_DIRECTIVE.match(line) for line in part.text.split("\n") if line.strip()]
            if not all(directives):
                return None
            macros += [found["macro"] for found in directives if found and found["macro"]]
            reached[part.name] = part.line + part.text.count("\n")
        elif not _ORDER_FREE.fullmatch(part.header):
            return None
        elif part.header:
            libraries.append(part)
            if part.header == header:
                # Precompiled, the headers' macros would be there already when these conditions are tested.
                tested = {name for file, line in reached.items() for name in _tested(folder / file, line)}
                return None if any(library.defines(name) for library in libraries for name in tested) else macros
    return None


def _tested(path: Path, last_line: int) -> list[str]:
    lines = path.read_text("utf-8-sig", errors="replace").split("\n")[:last_line] if path.is_file() else []
    conditions = (re.split("/[/*]", condition)[0] for condition in _CONDITION.findall("\n".join(lines)))
    return re.findall(r"\b(?!defined\b)[A-Za-z_]\w*", " ".join(conditions))
