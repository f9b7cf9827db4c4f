"""Where each value lies in a TOML text. tomllib keeps no positions, and tomlkit reflows an array that it edits."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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
