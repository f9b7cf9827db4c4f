"""What the compiler's own preprocessor makes of a file: which files and lines are live, and in which order."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .invocation import Invocation
from .programs import Outcome, ask
from .toolkit import Toolkit
from .workspace import HERE

_MARKER = re.compile(r'\n# (\d+) "((?:[^"\\\n]|\\.)*)"((?: \d)*)(?=\n)')
# How `-dI` writes each #include that it meets.
INCLUDE = re.compile(r'^#(?:include|include_next|import) [<"]([^>"\n]+)[>"].*', re.MULTILINE)
_CONDITION = re.compile(r"[ \t]*#[ \t]*(if|el|endif)")
# In a workspace, and outside one.
_PREFIXES = ("prefix/", "./prefix/", f"{Toolkit.installed().prefix}/")
# An installed package that compiles its kernels at import has its own headers there.
OTHER_PACKAGE = re.compile(r"/site-packages/(?!(torch|numpy|pybind11|nanobind)(/|$))")


class Code(NamedTuple):
    """Consecutive lines of one of the project's files, with their macros expanded."""

    # As the compiler opened it, and as a #line has renamed it.
    file: str
    name: str
    line: int
    text: str


@dataclass
class Library:
    """A header that is not the project's, with all that it brings in."""

    # As the #include spelt it. Empty where the command line forces it.
    header: str
    files: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def defines(self, macro: str) -> bool:
        return any(f"#define {macro} " in text or f"#define {macro}(" in text for text in self.texts)


@dataclass(frozen=True)
class Preprocessed:
    outcome: Outcome
    parts: list[Code | Library]
    # All that were read, the source first.
    files: list[str]

    @property
    def source(self) -> str:
        """Its original, if hipify wrote it."""
        return [self.files[0], *(part.name for part in self.code if part.file == self.files[0])][-1]

    @property
    def code(self) -> list[Code]:
        return [part for part in self.parts if isinstance(part, Code)]

    def live_lines(self, folder: Path) -> dict[str, list[tuple[int, int]]]:
        """For each of the project's files, the first and last of each run of lines that no #if has left out."""
        kept: dict[str, set[int]] = {}
        for part in self.code:
            numbered = enumerate(part.text.split("\n"), part.line)
            kept.setdefault(part.name, set()).update(number for number, line in numbered if line.strip())
        readable = (name for name in kept if kept[name] and (folder / name).is_file())
        return {name: list(_runs(folder / name, kept[name])) for name in readable}


def is_the_projects(path: str) -> bool:
    return not path.startswith(_PREFIXES) or bool(OTHER_PACKAGE.search(path))


def preprocess(invocation: Invocation, folder: Path | None = None) -> Preprocessed:
    """It goes as far as it can: the parts of a file with an error are there too."""
    outcome = ask([*invocation.words, "-E", "-dD", "-dI", "-w", invocation.source], folder, HERE)
    return Preprocessed(outcome._replace(output=""), *parse(outcome.output, invocation.source))


def parse(output: str, source: str) -> tuple[list[Code | Library], list[str]]:
    parts: list[Code | Library] = []
    files, opened = {source: None}, [source]
    library, library_depth, header = None, 0, ""
    pieces = iter(_MARKER.split(f"\n{output}")[1:])
    for line, name, flags, text in zip(pieces, pieces, pieces, pieces, strict=True):
        if "\\" in name:
            name = os.fsdecode(os.fsencode(name).decode("unicode_escape").encode("latin-1"))
        if flags.startswith(" 1"):
            opened.append(name)
            if not name.startswith("<"):
                files[name] = None
                if not library and not is_the_projects(name):
                    parts.append(library := Library(header))
                    library_depth = len(opened)
                if library:
                    library.files.append(name)
        elif flags.startswith(" 2") and len(opened) > 1:
            opened.pop()
            library = library if len(opened) >= library_depth else None
        if library:
            library.texts.append(text)
        elif name.startswith("<"):
            header = ""
        else:
            parts.append(Code(opened[-1], name, int(line), text[1:]))
            header = (INCLUDE.findall(text) or [header])[-1]
    return parts, list(files)


def _runs(path: Path, kept: set[int]) -> Iterator[tuple[int, int]]:
    """A branch is live if the preprocessor wrote any line of it: it writes a macro's arguments on their first."""
    lines = path.read_text(errors="replace").split("\n")
    dead: list[tuple[int, int]] = []
    starts: list[int] = []
    for number, line in enumerate(lines, 1):
        if directive := _CONDITION.match(line):
            if directive[1] != "if" and starts and kept.isdisjoint(range((start := starts.pop()) + 1, number)):
                dead.append((start + 1, number - 1))
            if directive[1] != "endif":
                starts.append(number)
    first = 1
    for start, end in sorted(dead):
        if first < start <= end:
            yield first, start - 1
        first = max(first, end + 1) if start <= end else first
    yield first, len(lines)
