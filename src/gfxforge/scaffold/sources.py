"""Reading a project's source files."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from gfxforge.core.files import decode

NATIVE = {".cu", ".cuh", ".hip", ".cpp", ".cc", ".cxx", ".h", ".hpp", ".inl"}
MAX_BYTES = 4 * 2**20
_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*', re.DOTALL)
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(\w+)(.*)")


class Directive(NamedTuple):
    line: int
    name: str
    rest: str
    depth: int  # how many conditionals are open round it


def files_of(tree: Path, suffixes: Collection[str] = NATIVE) -> list[Path]:
    files = (path for path in sorted(tree.rglob("*")) if path.suffix.lower() in suffixes and path.is_file())
    return [path for path in files if path.stat().st_size <= MAX_BYTES]


def text_of(path: Path) -> str:
    return decode(path.read_bytes())


def python_of(path: Path) -> ast.Module:
    """Empty if it does not parse: running it will say so."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text_of(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def code_lines(text: str) -> list[str]:
    """C++ without its comments, line for line."""
    code = _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else "\n" * match[0].count("\n"), text)
    return code.split("\n")


def directives(text: str) -> Iterator[Directive]:
    depth = 0
    for number, line in enumerate(code_lines(text), 1):
        if match := _DIRECTIVE.match(line):
            name = match[1]
            depth -= name in ("elif", "else", "endif")
            yield Directive(number, name, match[2].strip(), depth)
            depth += name in ("if", "ifdef", "ifndef", "elif", "else")
