"""A unit's own code with its macros expanded. Only there can PTX be read, and the names that `##` makes."""

import json
import re
from collections.abc import Iterator

from ..hipcc.preprocessed import Code, Preprocessed
from .lexer import tokens

_WORTH_IT = re.compile(r"\b(?:__)?asm(?:__)?\b|##")
_DIRECTIVE = re.compile(r"#(define|undef|include|import)\w* (\w*)")


def is_needed(unit: Preprocessed) -> bool:
    return any(_WORTH_IT.search(part.text) for part in unit.code)


def expanded(unit: Preprocessed) -> str:
    """Headers that are not the project's stay as #include lines, so that they can be precompiled.

    The project's macros are in force around those lines alone: nothing is expanded twice.
    """
    lines: list[str] = []
    macros: dict[str, str] = {}
    for part in unit.parts:
        if not isinstance(part, Code):
            undone = [f"#undef {name}" for name in macros]
            lines += [*undone, *macros.values(), f"#include <{part.header}>", *undone] if part.header else []
            continue
        lines.append(f"#line {max(part.line, 1)} {json.dumps(part.name, ensure_ascii=False)}")
        for line in _lines(part.text):
            directive = _DIRECTIVE.match(line)
            if directive and directive[1] == "define":
                macros[directive[2]] = line
            elif directive and directive[1] == "undef":
                macros.pop(directive[2], None)
            lines.append("" if directive and directive[1] != "undef" else line)
    return "\n".join([*lines, ""])


def _lines(text: str) -> Iterator[str]:
    """A raw string's lines count as one, as they may look like directives."""
    if 'R"' not in text:
        yield from text.split("\n")
        return
    line = ""
    for token in tokens(text):
        if token.kind == "newline":
            yield line
        line = "" if token.kind == "newline" else line + token.text
    yield line
