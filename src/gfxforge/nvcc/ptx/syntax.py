"""PTX's grammar, as far as `asm` statements use it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import Invalid, Unsupported

_TOKEN = re.compile(
    r"""\s*(
          0[fF][0-9a-fA-F]{8} | 0[dD][0-9a-fA-F]{16} | 0[xX][0-9a-fA-F]+U? | 0[bB][01]+U?
        | \d+\.\d*(?:[eE][-+]?\d+)? | \d+[eE][-+]?\d+ | \d+U?
        | %\d+ | [%$A-Za-z_][\w$]* | \.\w(?:\w|::)* | "[^"]*"
        | << | >> | <= | >= | == | != | && | \|\| | \S
    )""",
    re.VERBOSE | re.ASCII,
)
_NAME = re.compile(r"%[\w$]+|[$A-Za-z_][\w$]*", re.ASCII)
_BINARY = {"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", "&&", "||"}
_DEEPEST = 64


@dataclass(frozen=True)
class Expression:
    """Names, numbers and operators, in a well-formed order. A name keeps its suffix: `%tid.x`."""

    terms: tuple[str, ...]


@dataclass(frozen=True)
class Address:
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Vector:
    elements: tuple[Expression, ...]


Argument = Expression | Address | Vector


@dataclass(frozen=True)
class Instruction:
    guard: Expression | None
    opcode: str
    modifiers: tuple[str, ...]
    arguments: tuple[Argument, ...]

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


@dataclass(frozen=True)
class Declaration:
    name: str
    type: str
    # Of a vector register; else 0.
    length: int


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Brace:
    opens: bool


Item = Instruction | Declaration | Label | Brace


def is_name(term: str) -> bool:
    return bool(_NAME.match(term))


class _Parser:
    def __init__(self, text: str) -> None:
        self.left: list[str] = _TOKEN.findall(text)[::-1]

    def peek(self) -> str:
        return self.left[-1] if self.left else ""

    def accept(self, *texts: str) -> str:
        return self.left.pop() if self.peek() in texts else ""

    def wanted(self, what: str) -> Invalid:
        return Invalid(f"expected {what}, and found {repr(self.peek()) if self.left else 'the end'}")

    def expect(self, text: str) -> str:
        if self.peek() != text:
            raise self.wanted(repr(text))
        return self.left.pop()

    def name(self, what: str) -> str:
        if not is_name(self.peek()):
            raise self.wanted(what)
        return self.left.pop()

    def modifiers(self) -> tuple[str, ...]:
        found = []
        while self.peek().startswith(".") and self.peek()[1:]:
            found.append(self.left.pop()[1:])
        return tuple(found)

    def terms(self, depth: int = 0) -> Iterator[str]:
        if depth > _DEEPEST:
            raise Unsupported(f"a PTX expression nested more than {_DEEPEST} deep")
        while True:
            while sign := self.accept("-", "+", "~", "!"):
                yield sign
            if self.accept("("):
                yield from ("(", *self.terms(depth + 1), self.expect(")"))
            elif re.match("[0-9]", self.peek()):
                yield self.left.pop()
            else:
                yield ".".join((self.name("an operand"), *self.modifiers()))
            if self.accept("?"):
                yield from ("?", *self.terms(depth + 1), self.expect(":"))
            elif self.peek() in _BINARY:
                yield self.left.pop()
            else:
                return

    def argument(self) -> Argument:
        if self.accept("["):
            address = Address(tuple(self.terms()))
            self.expect("]")
            return address
        if self.accept("{"):
            elements = [Expression(tuple(self.terms()))]
            while self.accept(","):
                elements.append(Expression(tuple(self.terms())))
            self.expect("}")
            return Vector(tuple(elements))
        return Expression(tuple(self.terms()))

    def declarations(self) -> Iterator[Declaration]:
        directive, *kinds = self.modifiers()
        if directive == "pragma":
            while self.peek().startswith('"') or self.peek() == ",":
                self.left.pop()
        elif directive != "reg":
            raise Unsupported(f"the PTX directive .{directive}")
        elif not kinds or kinds[:-1] not in ([], ["v2"], ["v4"]):
            raise Invalid("expected one type after .reg")
        while directive == "reg":
            names = [self.name("a register's name")]
            if self.accept("<"):
                if not re.fullmatch("[0-9]{1,4}", self.peek()):
                    raise Unsupported(f"a count of PTX registers that is no number below 10000: {self.peek()}")
                names = [f"{names[0]}{number}" for number in range(int(self.left.pop()))]
                self.expect(">")
            yield from (Declaration(name, kinds[-1], int(kinds[0][1]) if kinds[1:] else 0) for name in names)
            if not self.accept(","):
                break
        self.expect(";")

    def items(self, opcodes: frozenset[str]) -> Iterator[Item]:
        while self.left:
            if brace := self.accept("{", "}"):
                yield Brace(brace == "{")
            elif self.peek().startswith(".") and self.peek()[1:]:
                yield from self.declarations()
            elif not self.accept(";"):
                yield self.instruction(opcodes)

    def instruction(self, opcodes: frozenset[str]) -> Instruction | Label:
        guard = None
        if self.accept("@"):
            guard = Expression((*filter(None, [self.accept("!")]), self.name("a predicate")))
        opcode = self.name("an instruction")
        if not guard and self.accept(":"):
            return Label(opcode)
        modifiers, arguments = self.modifiers(), []
        name = ".".join((opcode, *modifiers))
        # Instructions that we lack have operands of other kinds, such as a texture's `[image, {x, y}]`.
        if opcode not in opcodes or {"bulk", "tensormap"} & set(modifiers):
            raise Unsupported(f"the PTX instruction {name}")
        if self.left and self.peek() != ";":
            arguments.append(self.argument())
            while self.accept(","):
                arguments.append(self.argument())
        self.expect(";")
        return Instruction(guard, opcode, modifiers, tuple(arguments))


def parse(text: str, opcodes: frozenset[str]) -> list[Item]:
    """Braces need not balance: a block may open in one statement and close in another."""
    return list(_Parser(text).items(opcodes))


def first_instruction(text: str) -> str:
    """Of any text, however malformed. A statement with no instruction has its directive's name, or none."""
    match = re.search(r"(?:\A|[;{}:])\s*(?:@\s*!?\s*[%\w$]+\s+)?([a-z]\w*+(?:\.(?:\w|::)++)*+)(?!\s*:)", text)
    match = match or re.search(r"(\.\w+)", text)
    return match[1] if match else ""
