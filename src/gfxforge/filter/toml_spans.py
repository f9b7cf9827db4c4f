"""Where each value lies in a TOML text. tomllib keeps no positions, and tomlkit reflows an array that it edits."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gfxforge.core.documents import MAX_DEPTH
from gfxforge.core.errors import InputError
from gfxforge.filter.edits import Text

_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_TOKEN = re.compile(rf"\#[^\n]*|{_STRING}|[\[\]{{}},=\n]|[^\s\[\]{{}},=\#\"']+", re.DOTALL)

# The key of an array's items.
ITEM = "[]"


@dataclass(frozen=True)
class Span:
    keys: tuple[str, ...]
    start: int
    end: int
    key_start: int | None  # None for an array's item
    source: str

    @property
    def value(self) -> Any:
        return tomllib.loads(f"value = {self.source[self.start : self.end]}")["value"]


def spans(text: str) -> list[Span]:
    """Every value, after those inside it. `text` must be valid TOML."""
    return list(_Scanner(text).document())


def read_toml(text: Text) -> dict[str, Any]:
    too_deep = InputError(f"{text.path}: nested deeper than the limit of {MAX_DEPTH}.", "Flatten it.")
    try:
        data = tomllib.loads(text.text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        raise InputError(
            f"{text.path}:{line[1] if line else len(text.starts)}: {cause}.", "Correct the TOML."
        ) from None
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH + 1):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return data


def under(keys: tuple[str, ...], *patterns: str) -> bool:
    """A pattern is keys joined with "/", of which * is any one."""
    candidates = (parts for pattern in patterns if len(parts := pattern.split("/")) == len(keys))
    return any(all(part in ("*", key) for part, key in zip(parts, keys, strict=True)) for parts in candidates)


def put(text: Text, span: Span, new: str | None) -> None:
    """Replaces a string, or with None removes it from its array."""
    if new is None:
        text.remove_item(span.start, span.end)
    elif new != span.value.strip():
        literal = "'" not in new and (text.text[span.start] == "'" or '"' in new)
        text.replace(span.start, span.end, f"'{new}'" if literal else json.dumps(new, ensure_ascii=False))


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.tokens = [token for token in _TOKEN.finditer(f"{text}\n") if not token[0].startswith("#")]

    def document(self) -> Iterator[Span]:
        table: tuple[str, ...] = ()
        while self._skip("\n"):
            if self.tokens[self.at][0] == "[":
                self._skip("[")
                table = self._keys("]")
                self._skip("]")
            else:
                yield from self._pair(table)

    def _skip(self, *tokens: str) -> bool:
        while self.at < len(self.tokens) and self.tokens[self.at][0] in tokens:
            self.at += 1
        return self.at < len(self.tokens)

    def _until(self, *tokens: str) -> tuple[int, int]:
        start = self.tokens[self.at].start()
        while self.tokens[self.at][0] not in tokens:
            self.at += 1
        return start, self.tokens[self.at - 1].end()

    def _keys(self, closing: str) -> tuple[str, ...]:
        start, end = self._until(closing)
        nested, keys = tomllib.loads(f"{self.text[start:end]} = 0"), []
        while isinstance(nested, dict):
            key, nested = nested.popitem()
            keys.append(key)
        return tuple(keys)

    def _pair(self, table: tuple[str, ...]) -> Iterator[Span]:
        key_start = self.tokens[self.at].start()
        keys = table + self._keys("=")
        self.at += 1
        yield from self._value(keys, key_start)

    def _value(self, keys: tuple[str, ...], key_start: int | None) -> Iterator[Span]:
        opening = self.tokens[self.at]
        if closing := {"[": "]", "{": "}"}.get(opening[0]):
            self.at += 1
            while self._skip(",", "\n") and self.tokens[self.at][0] != closing:
                yield from self._value((*keys, ITEM), None) if closing == "]" else self._pair(keys)
            start, end = opening.start(), self.tokens[self.at].end()
            self.at += 1
        else:
            start, end = self._until(",", "]", "}", "\n")
        yield Span(keys, start, end, key_start, self.text)
