"""C++'s `asm` statements, and which of them hold PTX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..lexer import Token

KEYWORDS = {"asm", "__asm", "__asm__"}
_QUALIFIERS = {"volatile", "__volatile", "__volatile__", "inline", "__inline", "__inline__"}
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|\r?\n|.)", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "v": "\v", "f": "\f", "a": "\a", "b": "\b", "\n": "", "\r\n": ""}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# A mnemonic of x86's or of AMD's GPUs has no dot, and other assemblers do not end an instruction with a semicolon.
_PTX = re.compile(
    r"""(?:\A|[;{}:\n])\s*(?:
          @\s*!?\s*[%$\w]+\s+[a-z]
        | \.(?:reg|pragma|shared|param)\b
        | [a-z][a-z0-9]+(?:%\d+)?\.[A-Za-z%][^;\n]*+\s*;
        | [a-z][a-z0-9]+(?:\s*\.[\w:]++)*?\s*\.(?:(?:[bsu]|[bt]?f)(?:8|16|32|64|128)(?:x2)?|pred)\b
        | (?:trap|exit|brkpt)\s*;
        | (?:bra|pmevent)\s
    ) | \A\s*[{}][{};\s]*\Z""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Operand:
    name: str
    constraint: str
    expression: Sequence[Token]

    @property
    def letter(self) -> str:
        return self.constraint.lstrip("=+&%")


@dataclass(frozen=True)
class Statement:
    # With no comments.
    template: str
    outputs: list[Operand]
    inputs: list[Operand]
    is_volatile: bool
    clobbers_memory: bool
    # The index of the token after the closing parenthesis.
    end: int

    @property
    def operands(self) -> list[Operand]:
        return self.outputs + self.inputs

    @property
    def is_ptx(self) -> bool:
        return bool(_PTX.search(self.template))

    @property
    def only_hides_registers(self) -> bool:
        """`asm("" : "+r"(x))` keeps a value from the optimiser, on the host and on the device alike."""
        letters = {operand.letter for operand in self.operands}
        return not self.template.strip() and bool(letters) and letters <= set("hrlfd")


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] == "x" and code[1:]:
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else _LETTERS.get(code, code)


def _value(literal: str) -> str:
    prefix, _, rest = literal[:-1].partition('"')
    if prefix.endswith("R"):
        return rest[rest.index("(") + 1 : rest.rindex(")")]
    return _ESCAPE.sub(_unescape, rest)


class _Reader:
    """Raises SyntaxError at what is no `asm` statement."""

    def __init__(self, code: Sequence[Token], position: int) -> None:
        self.code, self.position = code, position

    def peek(self) -> Token:
        while self.position < len(self.code) and not self.code[self.position].is_code:
            self.position += 1
        if self.position == len(self.code):
            raise SyntaxError
        return self.code[self.position]

    def take(self) -> Token:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, *texts: str) -> str:
        return self.take().text if self.peek().text in texts else ""

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise SyntaxError

    def string(self) -> str:
        parts = []
        while self.peek().kind == "string":
            parts.append(_value(self.take().text))
        if not parts:
            raise SyntaxError
        return "".join(parts)

    def operand(self) -> Operand:
        name = ""
        if self.accept("["):
            name = self.take().text
            self.expect("]")
        constraint = self.string()
        self.expect("(")
        start, depth = self.position, 1
        while depth:
            depth += {"(": 1, ")": -1}.get(self.take().text, 0)
        return Operand(name, constraint, self.code[start : self.position - 1])


def read(code: Sequence[Token], start: int) -> Statement | None:
    """The statement whose keyword is at `start`. What this cannot read is left for the C++ compiler to judge."""
    reader = _Reader(code, start + 1)
    operands: tuple[list[Operand], list[Operand]] = ([], [])
    qualifiers, clobbers, section = "", [], 0
    try:
        while qualifier := reader.accept(*_QUALIFIERS):
            qualifiers += qualifier
        reader.expect("(")
        template = _COMMENT.sub(" ", reader.string())
        while not reader.accept(")"):
            if colons := reader.accept(":", "::"):
                section += len(colons)
                continue
            if section in (1, 2):
                operands[section - 1].append(reader.operand())
            elif section == 3:
                clobbers.append(reader.string())
            else:
                return None
            reader.accept(",")
    except SyntaxError:
        return None
    is_volatile = "volatile" in qualifiers or not operands[0]
    return Statement(template, *operands, is_volatile, "memory" in clobbers, reader.position)
