"""C++'s preprocessing tokens. Joined again, they are the text that they came from."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

Kind = Literal["blank", "newline", "comment", "header", "string", "character", "number", "name", "mark"]

_PREFIX = r"(?:u8|[uUL])?"
_TOKEN = re.compile(
    rf"""
      (?P<blank>(?:[ \t\f\v\r\ufeff]|\\\r?\n)++)
    | (?P<newline>\n)
    | (?P<comment>//(?:\\\r?\n|[^\n])*+|/\*.*?(?:\*/|\Z))
    | (?P<string>{_PREFIX}(?:R"(?P<fence>[^\s()\\]{{0,16}})\(.*?\)(?P=fence)"|"(?:\\\r?\n|\\.|[^"\\\n])*+"))
    | (?P<character>{_PREFIX}'(?:\\.|[^'\\\n])++')
    | (?P<number>\.?\d(?:[eEpP][-+]|'\w|[\w.])*+)
    | (?P<name>[\w$]++)
    | (?P<mark>::|->|\#\#|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_INCLUDES = {"include", "include_next", "import"}
_ASKS_FOR_A_HEADER = {"__has_include", "__has_include_next"}
_HEADER = re.compile(r'<[^>\n]+>|"[^"\n]+"')


class Token(NamedTuple):
    kind: Kind
    text: str
    # Where it begins, from 1.
    line: int

    @property
    def is_code(self) -> bool:
        return self.kind not in ("blank", "newline", "comment")


def tokens(text: str) -> Iterator[Token]:
    """Any text has tokens: a quote that is never closed is a mark. A mark is one character, or `::`, `->` or `##`."""
    position, line, before, last = 0, 1, "", ""
    while position < len(text):
        names_a_header = (before == "#" and last in _INCLUDES) or (before in _ASKS_FOR_A_HEADER and last == "(")
        match = (names_a_header and _HEADER.match(text, position)) or _TOKEN.match(text, position)
        assert match
        token = Token(cast(Kind, match.lastgroup or "header"), match[0], line)
        yield token
        if token.kind not in ("blank", "comment"):
            before, last = last, token.text
        position, line = match.end(), line + token.text.count("\n")
