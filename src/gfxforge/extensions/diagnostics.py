"""A compiler's errors, each with the project's own line that led to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gfxforge.extensions.compiles import Compiles
from gfxforge.scaffold.sources import text_of

# clang's and GCC's, then those of clang's back end, which may have no place.
_ERROR = re.compile(
    r"(?:(?P<file>[^\s:][^:]*):(?P<line>\d+):(?:\d+:)? (?:fatal )?error: "
    r"|(?:\S+: )?(?:fatal )?(?:error|LLVM ERROR): (?:(?P<file2>[^\s:][^:]*):(?P<line2>\d+):\d+: )?)(?P<message>.+)"
)
_CONTEXT = re.compile(r"(?:In file included from | +from )(?P<file>[^:]+):(?P<line>\d+)")
_NOTE = re.compile(r"(?P<file>[^\s:][^:]*):(?P<line>\d+):(?:\d+:)? +(?P<what>note: .*|(?:recursively )?required .*)")
# These only say that there was an error before.
_AFTERMATH = re.compile(r"command failed|too many errors|returned \d+ exit status|unable to execute command")
_INTRINSIC = re.compile(r"llvm\.(amdgcn[\w.]+)")


@dataclass(frozen=True)
class Diagnostic:
    message: str
    # Where the compiler met it, which may be in a header of ROCm's, PyTorch's or ours.
    file: str = ""
    # The nearest line of the project's, as `file:line`, and its text.
    place: str = ""
    code: str = ""
    # The notes that follow it, and the files through which it was reached.
    context: str = ""

    def __str__(self) -> str:
        header = self.file if self.file and not self.place.startswith(f"{self.file}:") else ""
        lines = [f"{self.place or header}: {self.message}".removeprefix(": ")]
        lines += [f"    {self.code}"] if self.code else []
        lines += [f"  (met inside {header.rpartition('/include/')[2]})"] if header and self.place else []
        return "\n".join(lines)


def read(output: str, tree: Path, compiles: Compiles) -> list[Diagnostic]:
    """In their order, and each once, though the host's and the device's pass both report it."""
    lines = re.sub("[\u2018\u2019]", "'", output).replace(f"{tree}/", "").splitlines()
    found = [_placed(*block, tree, compiles) for block in _blocks(lines)]
    return list({(diagnostic.place, diagnostic.message): diagnostic for diagnostic in reversed(found)}.values())[::-1]


def _blocks(lines: list[str]) -> Iterator[tuple[re.Match[str], list[str], list[str]]]:
    """Each error, with the lines since the one before and those up to the next."""
    errors = [(index, match) for index, line in enumerate(lines) if (match := _ERROR.match(line))]
    bounds = [-1, *(index for index, _ in errors), len(lines)]
    for start, (index, match), end in zip(bounds, errors, bounds[2:], strict=False):
        if not _AFTERMATH.search(match["message"]):
            after = lines[index + 1 : end]
            warning = next((number for number, line in enumerate(after) if ": warning: " in line), None)
            yield match, lines[start + 1 : index], after[:warning]


def _placed(error: re.Match[str], before: list[str], after: list[str], tree: Path, compiles: Compiles) -> Diagnostic:
    file, line = error["file"] or error["file2"] or "", error["line"] or error["line2"] or "0"
    message = error["message"].removeprefix("error in backend: ")
    notes = [match for text in after if (match := _NOTE.match(text))]
    # GCC says what it was instantiating before the error, and clang after it.
    uses = [match for text in before if (match := _NOTE.match(text)) and not match["what"].startswith("note")]
    includes = [match for text in reversed(before) if (match := _CONTEXT.match(text))]
    ranked = [*uses, *sorted(notes, key=lambda note: "candidate" in note["what"]), *includes]
    candidates = [(file, int(line)), *((match["file"], int(match["line"])) for match in ranked)]
    context = "\n".join(match[0] for match in (*notes, *includes))
    for name, number in (*candidates, *_calls_of_intrinsic(message, tree, compiles)):
        if number and not Path(name).is_absolute() and (tree / name).is_file():
            code = "".join(text_of(tree / name).split("\n")[number - 1 : number]).strip()
            return Diagnostic(message, file, f"{name}:{number}", code[:200], context)
    return Diagnostic(message, "" if file == "<unknown>" else file, context=context)


def _calls_of_intrinsic(message: str, tree: Path, compiles: Compiles) -> Iterator[tuple[str, int]]:
    """The back end names an intrinsic and no line. Its builtin has the same name, spelt with underscores."""
    if intrinsic := _INTRINSIC.search(message):
        builtin = f"__builtin_{intrinsic[1].replace('.', '_')}"
        for name, lines in compiles.live_code(tree):
            yield from ((name, number) for number, line in enumerate(lines, 1) if builtin in line)
