"""Turns the inline PTX of a preprocessed file into C++ that calls `gfxforge/ptx.h`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..lexer import Token, tokens
from . import statements, syntax, translation
from .operands import qualified

_MARKER = re.compile(r'#\s*(?:line\s+)?(\d+)(?:\s+"((?:\\.|[^"\\])*)")?')
_ARRIVES = re.compile(r"\bbar(?:rier)?(?:\.cta)?\.arrive\b")
_KERNEL = ("__attribute__", "(", "(", "global")


@dataclass(frozen=True)
class Rewritten:
    # Every line is where it was.
    text: str
    # The file, the line and the first instruction of each statement that was replaced.
    statements: list[tuple[str, int, str]]


def _with_directives(text: str) -> Iterator[Token]:
    """Each directive is one comment, since a line marker may stand anywhere in a statement."""
    directive: list[Token] = []
    begins_line = True
    for token in tokens(text + "\n"):
        if token.kind != "newline" and (directive or (begins_line and token.text == "#")):
            directive.append(token)
            continue
        if directive:
            yield Token("comment", "".join(part.text for part in directive), directive[0].line)
            directive = []
        begins_line = token.kind == "newline" or (begins_line and token.kind == "blank")
        yield token


def _file_name(escaped: str) -> str:
    """clang writes a byte that is not ASCII in octal."""
    data = escaped.encode(errors="surrogateescape")
    plain = re.sub(rb"\\([0-3][0-7]{2})|\\(.)", lambda match: match[2] or bytes([int(match[1], 8)]), data)
    return plain.decode(errors="surrogateescape")


class _Rewriter:
    def __init__(self, arrives: bool) -> None:
        self.unit = translation.Unit(arrives_at_barriers=arrives)
        self.found: list[tuple[str, int, str]] = []
        self.file, self.lines_ahead = "", 0
        self.depth, self.parentheses = 0, 0
        self.last: tuple[str, ...] = ()
        # The depth of parentheses at a kernel's attribute, until its body begins; and then the body's depth.
        self.kernel_head: int | None = None
        self.kernel_body: int | None = None

    def follow_marker(self, token: Token) -> None:
        if token.kind == "comment" and (marker := _MARKER.match(token.text)):
            self.file = self.file if marker[2] is None else _file_name(marker[2])
            self.lines_ahead = int(marker[1]) - token.line - 1

    def follow(self, text: str) -> bool:
        """Keeps count of blocks, and says whether this token opens a kernel's."""
        self.last = (*self.last[-3:], text)
        self.parentheses += {"(": 1, ")": -1}.get(text, 0)
        if text == "__global__" or self.last == _KERNEL:
            self.kernel_head = self.parentheses - 2 * (text == "global")
        elif text == "}":
            self.unit.leave(self.depth)
            self.kernel_body = None if self.kernel_body == self.depth else self.kernel_body
        self.depth += {"{": 1, "}": -1}.get(text, 0)
        if text not in ("{", ";") or self.kernel_head != self.parentheses:
            return False
        self.kernel_head, self.kernel_body = None, self.depth if text == "{" else None
        return text == "{"

    def expression(self, code: Sequence[Token]) -> str:
        """On one line. A lambda in it may have statements of its own."""
        flat = [token if token.is_code else Token("blank", " ", token.line) for token in code]
        return "".join(self.pieces(flat)[0])

    def replacement(self, statement: statements.Statement, code: Sequence[Token]) -> str:
        line = code[0].line + self.lines_ahead
        self.found.append((self.file, line, syntax.first_instruction(statement.template)))
        can_declare = self.last[-1:] in ((";",), ("{",), ("}",))
        place = translation.Place(self.depth, self.kernel_body is not None, can_declare)
        expressions = [self.expression(operand.expression) for operand in statement.operands]
        if statement.is_ptx:
            text = translation.translate(statement, expressions, self.unit, place)
        else:
            text = _hiding(statement, expressions)
        self.last = (")",)
        for token in code:
            self.follow_marker(token)
            if token.kind == "comment" and token.text.startswith("#"):
                text += token.text
            elif token not in _raw_strings(statement):
                text += "\n" * token.text.count("\n")
        return text

    def pieces(self, code: Sequence[Token]) -> tuple[list[str], list[int]]:
        """The new text, and which of its pieces open a kernel's body."""
        pieces: list[str] = []
        kernels, position = [], 0
        while position < len(code):
            token = code[position]
            statement = statements.read(code, position) if token.text in statements.KEYWORDS else None
            if statement and (statement.is_ptx or statement.only_hides_registers):
                pieces.append(self.replacement(statement, code[position : statement.end]))
                position = statement.end
                continue
            self.follow_marker(token)
            if token.is_code and self.follow(token.text):
                kernels.append(len(pieces))
            pieces.append(token.text)
            position += 1
        return pieces, kernels


def _raw_strings(statement: statements.Statement) -> list[Token]:
    """Those in the operands, which take their line breaks with them."""
    return [token for operand in statement.operands for token in operand.expression if token.kind == "string"]


def _hiding(statement: statements.Statement, expressions: list[str]) -> str:
    """To AMD's compiler "r" is a register that all lanes share."""
    operands = [
        f'"{operand.constraint[:-1]}" GFXFORGE_PTX_REGISTER("{operand.letter}")({expression})'
        for operand, expression in zip(statement.operands, expressions, strict=True)
    ]
    count, clobbers = len(statement.outputs), ' : "memory"' * statement.clobbers_memory
    qualifier = " volatile" * statement.is_volatile
    return f'__asm__{qualifier}("" : {", ".join(operands[:count])} : {", ".join(operands[count:])}{clobbers})'


def rewrite(text: str) -> Rewritten:
    """Other assembly, such as the host's, is left as it is."""
    rewriter = _Rewriter(bool(_ARRIVES.search(text)))
    pieces, kernels = rewriter.pieces(list(_with_directives(text)))
    if rewriter.unit.counts_at_barriers:
        for index in kernels:
            pieces[index] += f" {qualified('clear_barriers')}();"
    return Rewritten("".join(pieces)[:-1], rewriter.found)
