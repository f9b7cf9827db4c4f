"""A channel's evidence as tables, for the terminal and for a marked part of a Markdown file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from gfxforge import matrix
from gfxforge.audit.wording import printable
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, replacing
from gfxforge.evidence.page import Page

# Its first row is the heading.
Table = list[list[str]]

START, END = "<!-- gfxforge report -->", "<!-- end of gfxforge report -->"
_MARKED = re.compile(f"(?s){START}(\r?\n).*?{END}".encode())


def of_packages(page: Page) -> Table:
    return _table("package", {(entry.name, entry.gfx): (entry.level, entry.coverage) for entry in page.entries})


def of_suites(page: Page) -> Table:
    return _table("suite", {(cell.name, cell.gfx): (cell.outcome, cell.detail) for cell in page.suites})


def _table(title: str, cells: Mapping[tuple[str, str], tuple[str, str]]) -> Table:
    names, cards = (dict.fromkeys(key[axis] for key in cells) for axis in (0, 1))
    columns = [gfx for gfx in dict.fromkeys([*matrix.load().architectures, *cards]) if gfx in cards]
    texts = {key: f"{level} ({detail})" if detail else level for key, (level, detail) in cells.items()}
    rows = [[title, *columns], *([name, *(texts.get((name, gfx), "-") for gfx in columns)] for name in names)]
    return [[printable(text) for text in row] for row in rows]


def marked_part(path: Path) -> re.Match[bytes]:
    """In bytes, so that the rest of the file stays as it was saved."""
    read_text(path)  # which refuses what is missing or too large
    if not (found := _MARKED.search(path.read_bytes())):
        raise InputError(
            f"{path} has no place for the tables.", f"Add the lines {START} and {END} to it, and save it as UTF-8."
        )
    return found


def write_markdown(page: Page, path: Path) -> None:
    part, saved = marked_part(path), path.read_bytes()
    tables = [table for table in (of_packages(page), of_suites(page)) if table[1:]]
    lines = [START, *(line for table in tables for line in _markdown(table)), "", END]
    with replacing(path) as partial:
        partial.write_bytes(saved[: part.start()] + part[1].join(map(str.encode, lines)) + saved[part.end() :])


def _markdown(table: Table) -> Iterator[str]:
    """Without the cards for which nothing is built."""
    columns = [column for column in zip(*table, strict=True) if set(column[1:]) - {"not built", "-"}]
    heading, *rows = zip(*columns, strict=True)
    yield ""
    for row in (heading, ["---"] * len(heading), *rows):
        yield "| " + " | ".join(re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text) for text in row) + " |"
