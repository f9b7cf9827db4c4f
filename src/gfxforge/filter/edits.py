"""Changing spans of a text and leaving every other byte alone."""

import re
from bisect import bisect_right
from pathlib import Path

_BREAK = re.compile(r"\r\n|\r|\n")
_BLANKS = re.compile(r"[ \t]*")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*[\r\n])*,[ \t]*")
_LINE_END = re.compile(r"[ \t]*(?:[#\r\n]|\Z)")


class Text:
    """A file's text. Spans are the original's, and may be changed in any order."""

    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        self.starts = [0, *(match.end() for match in _BREAK.finditer(text))]
        first = _BREAK.search(text)
        self.newline = first[0] if first else "\n"
        self.edits: list[tuple[int, int, str]] = []
        self.removed: set[int] = set()

    def origin(self, position: int) -> str:
        return f"{self.path}:{bisect_right(self.starts, position)}"

    def lines(self) -> list[tuple[int, str]]:
        """Each line's start and its text, without the line break."""
        return list(zip(self.starts, _BREAK.split(self.text), strict=True))

    def line_start(self, position: int) -> int:
        return self.starts[bisect_right(self.starts, position) - 1]

    def line_end(self, position: int) -> int:
        """The position past the line break."""
        following = bisect_right(self.starts, position)
        return self.starts[following] if following < len(self.starts) else len(self.text)

    def replace(self, start: int, end: int, new: str) -> None:
        self.edits.append((start, end, new))

    def remove_lines(self, start: int, end: int) -> None:
        self.replace(self.line_start(start), self.line_end(end), "")

    def remove_item(self, start: int, end: int) -> None:
        """Removes an item of a bracketed list with its comma, and its line if that holds nothing else."""
        after = _COMMA.match(self.text, end)
        if after and "#" in after[0]:
            self.replace(after.start() + after[0].rindex(","), after.end(), "")
        elif after:
            end = after.end()
        if _BLANKS.fullmatch(self.text, self.line_start(start), start) and _LINE_END.match(self.text, end):
            self.remove_lines(start, end)
            return
        self.removed.update(range(start, end))
        if not after:
            # The last item takes the comma before it, past any items that have gone already.
            first = self.line_start(start)
            while start > first and (start - 1 in self.removed or self.text[start - 1] in ", \t"):
                start -= 1
        self.replace(start, end, "")

    def result(self) -> str:
        parts, position = [], 0
        for start, end, new in sorted(self.edits, key=lambda edit: edit[:2]):
            parts += [self.text[position:start], new]
            position = max(position, end)
        return "".join([*parts, self.text[position:]])
