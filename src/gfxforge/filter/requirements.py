"""pip's requirements files, and the same lines in an environment.yml."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role
from gfxforge.filter.parsing import malformed
from gfxforge.net.urls import local_path, redact

MAX_INCLUDE_DEPTH = 32
MAX_FILES = 1000

_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.DOTALL)
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
_SOURCES: dict[str, Literal["main", "extra", "links"]] = {
    "--index-url": "main",
    "--pypi-url": "main",
    "--extra-index-url": "extra",
    "--find-links": "links",
}
_OF_REQUIREMENT = ("--hash", "--config-settings", "--global-option", "--install-option")
_RELEASES = ("--no-binary", "--only-binary", "--all-releases", "--only-final")
_WITH_VALUE = {*_SHORT.values(), *_SOURCES, *_OF_REQUIREMENT, *_RELEASES, "--trusted-host", "--use-feature"}
_FLAGS = {"--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes"}

Option = tuple[str, str]


def filter_requirements(text: Text, entry_filter: EntryFilter) -> str:
    result = _filter_lines(text, entry_filter, "required")
    added = "".join(line + text.newline for line in index_lines(entry_filter))
    return result + text.newline * bool(added and result and result[-1] not in "\r\n") + added


def index_lines(entry_filter: EntryFilter) -> list[str]:
    """They belong at the end, because an --index-url discards the extra indexes before it."""
    return [f"--extra-index-url {url}" for url in entry_filter.take_missing_indexes()]


@contextmanager
def reading(path: Path, entry_filter: EntryFilter, origin: str = "") -> Iterator[Text]:
    """The text of a file, which `origin` includes."""
    at = f"{origin}: " if origin else ""
    if os.path.realpath(path) in map(os.path.realpath, entry_filter.including):
        chain = " -> ".join(map(str, [*entry_filter.including, path]))
        raise InputError(f"{at}include cycle: {chain}.", "Remove one of these includes.")
    if len(entry_filter.including) > MAX_INCLUDE_DEPTH or len(entry_filter.found.files) >= MAX_FILES:
        limits = f"{MAX_INCLUDE_DEPTH} deep and {MAX_FILES} in all"
        raise InputError(f"{at}includes go past the limits of {limits}.", "Merge some of the files.")
    try:
        text = Text(read_text(path), path)
    except InputError as error:
        raise InputError(at + error.message, error.fix) from None
    entry_filter.including.append(path)
    entry_filter.found.files.append(path.absolute())
    yield text
    entry_filter.including.pop()


def filter_line(line: str, origin: str, entry_filter: EntryFilter, role: Role = "required") -> list[str] | None:
    """The lines to write in place of one that has no comment or continuation, or None if it stays."""
    if "\0" in line:
        raise malformed(origin, line, "has a NUL character", "Save the file as UTF-8.")
    split = re.search(r"(?:^|\s)-", line)
    requirement = (line[: split.start()] if split else line).strip()
    options = _options(line[split.start() :], line, origin) if split else []
    editable = next((value for name, value in options if name == "--editable"), "")
    if requirement or editable:
        return _filter_requirement(requirement or editable, options, origin, entry_filter, role)
    for name, value in options:
        if name in ("--requirement", "--constraint"):
            return include(value, origin, entry_filter, "constraint" if name == "--constraint" else role)
        if name == "--hash":
            raise malformed(origin, line, "has a hash and no requirement", "End the line before it with a backslash.")
    new = [
        (name, entry_filter.source(value, origin, _SOURCES[name]) if name in _SOURCES else value)
        for name, value in options
    ]
    if new == options:
        return None
    kept = _written([(name, value) for name, value in new if value is not None])
    return [kept] if kept else []


def include(
    location: str, origin: str, entry_filter: EntryFilter, role: Role, *, inline: bool = True
) -> list[str] | None:
    """An included file that needs changes is written out in its place, as only one file is printed."""
    local = local_path(location) if location.startswith("file:") else None if "://" in location else Path(location)
    if not local:
        entry_filter.found.warnings.append(f"{origin}: {redact(location)} is not a local file, and was not read")
        entry_filter.found.complete = False
        return None
    path = entry_filter.including[-1].parent / local if entry_filter.including else local
    indexes = len(entry_filter.needed_indexes)
    with reading(path, entry_filter, origin) as text:
        result = _filter_lines(text, entry_filter, role)
    if result == text.text:
        return None
    if role == "constraint" or not inline:
        del entry_filter.needed_indexes[indexes:]
        entry_filter.found.warnings.append(
            f"{origin}: {path} needs the changes listed, and is not printed: filter it too"
        )
        return None
    return list(_rebased(Text(result, path), local.parent))


def logical_lines(text: Text) -> Iterator[tuple[int, int, str]]:
    """The span and the text of each line as pip reads it: continuations joined, and the comment left out."""
    start: int | None = None
    parts: list[str] = []
    lines = text.lines()
    for position, line in lines:
        start = position if start is None else start
        comment = _COMMENT.search(line)
        continued = line.endswith("\\") and not line.lstrip().startswith("#") and position != lines[-1][0]
        parts.append(line.removesuffix("\\"))
        if not continued:
            end = position + len(line[: comment.start()].rstrip() if comment else line.rstrip())
            if joined := _COMMENT.sub("", "".join(parts)).strip():
                yield start, end, joined
            start, parts = None, []


def _filter_lines(text: Text, entry_filter: EntryFilter, role: Role) -> str:
    for start, end, line in logical_lines(text):
        new = filter_line(line, text.origin(start), entry_filter, role)
        if new == []:
            text.remove_lines(start, end)
        elif new:
            written = text.text[start:end]
            gap = " " * text.text.startswith("#", end)
            text.replace(start + len(written) - len(written.lstrip()), end, text.newline.join(new) + gap)
    return text.result()


def _filter_requirement(
    text: str, options: list[Option], origin: str, entry_filter: EntryFilter, role: Role
) -> list[str] | None:
    hashes = tuple(value for name, value in options if name == "--hash")
    editable = ("--editable", text) in options
    new = entry_filter.pypi(text, origin, role, editable=editable, hashes=hashes)
    if new is None or new == text:
        return None if new else []
    # Dropping an extra leaves the same files; any other change voids their hashes.
    same_files = re.sub(r"\s*\[[^\]]*\]", "", new, count=1) == re.sub(r"\s*\[[^\]]*\]", "", text, count=1)
    kept = [option for option in options if option[0] in _OF_REQUIREMENT and (same_files or option[0] != "--hash")]
    if hashes and not same_files:
        if recorded := entry_filter.recorded_hash(new):
            kept.append(("--hash", f"sha256:{recorded}"))
        else:
            entry_filter.found.warnings.append(f"{origin}: no hash is known for {new}, and pip will ask for one")
    return [f"{'-e ' * (editable and same_files)}{new} {_written(kept)}".strip()]


def _options(text: str, line: str, origin: str) -> list[Option]:
    try:
        words = iter(shlex.split(text))
    except ValueError as error:
        raise malformed(origin, line, f"cannot be read: {str(error).lower()}") from None
    options: list[Option] = []
    for word in words:
        name, _, value = word.partition("=") if word.startswith("--") else (_SHORT.get(word[:2], word), "", word[2:])
        known = [known for known in (*_WITH_VALUE, *_FLAGS) if known.startswith(name)]
        name = known[0] if len(known) == 1 else name  # pip takes any unambiguous prefix
        if name in _WITH_VALUE and not (value := value or next(words, "")):
            raise malformed(origin, line, f"gives {name} no value")
        if name not in _WITH_VALUE | _FLAGS:
            if options and options[-1][0] == "--editable" and not word.startswith("-"):
                options[-1] = ("--editable", f"{options[-1][1]} {word}")  # as in "-e name @ URL"
                continue
            raise malformed(origin, line, f"has {redact(word)!r}, which is no option of a requirements file")
        if name == "--hash" and not re.fullmatch(r"sha(256|384|512):[0-9a-fA-F]+", value):
            raise malformed(origin, line, "has a malformed hash", "Write it as --hash=sha256:HEX.")
        options.append((name, value))
    return options


def _written(options: list[Option]) -> str:
    def quoted(value: str) -> str:
        return shlex.quote(value) if re.search(r"[\s'\"\\]", value) else value

    return " ".join(f"{name}{'=' if name == '--hash' else ' '}{quoted(value)}".strip() for name, value in options)


def _rebased(text: Text, folder: Path) -> Iterator[str]:
    """The lines of an included file, with the paths that start from its folder made to start from its includer's."""
    for start, end, line in logical_lines(text):
        if line.startswith("-") and folder != Path():
            options = _options(line, line, text.origin(start))
            moved = [(name, _moved(name, value, folder)) for name, value in options]
            if moved != options:
                text.replace(start, end, _written(moved))
    result = text.result().rstrip("\r\n").removesuffix("\\")
    return (line for _, line in Text(result, text.path).lines() if result)


def _moved(name: str, value: str, folder: Path) -> str:
    relative = name in ("--requirement", "--constraint", "--find-links") and not re.match(r"\w+:|\$\{", value)
    return str(folder / value) if relative else value
