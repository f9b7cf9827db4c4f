"""Registers, constants and addresses, as C++ reads and writes them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from .errors import Invalid, Unsupported
from .rows import WIDTHS, Parameter
from .syntax import Address, Argument, Expression, Vector, is_name
from .table import SPECIAL_REGISTERS

NAMESPACE = "::gfxforge::ptx::"
_CPP_NAME = re.compile(r"(?<![\w.:])(?!__)[A-Za-z]\w*")
_CPP_KEYWORDS = {"true", "false", "void", "int", "sizeof", "return"}
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9][0-9]*)(U?)")
_SELECTOR = re.compile(r"b[0-3]|h[01]")


def qualified(code: str, local: Collection[str] = ()) -> str:
    """A project's own names are in scope, so ours are written in full. Those in `local` get a prefix."""

    def name(match: re.Match[str]) -> str:
        return match[0] if match[0] in _CPP_KEYWORDS else ("__ptx_" if match[0] in local else NAMESPACE) + match[0]

    return _CPP_NAME.sub(name, code)


@dataclass(frozen=True)
class Register:
    """Its variable is an unsigned integer of its width, or a bool."""

    variable: str
    # 0 for an immediate from C++.
    width: int
    is_writable: bool = True

    @property
    def type(self) -> str:
        return qualified("pred" if self.width == 1 else f"b{self.width}")


class Operands:
    def __init__(self, find: Callable[[str], Register | None]) -> None:
        self.find = find

    def register(self, name: str) -> Register:
        if found := self.find(name):
            return found
        if name in SPECIAL_REGISTERS:
            width, code = SPECIAL_REGISTERS[name]
            return Register(qualified(code), width, is_writable=False)
        if name == "WARP_SZ":
            return Register("32ll", 0, is_writable=False)
        if re.fullmatch(r"%\d+", name):
            raise Invalid(f"the statement has no operand {name}")
        raise Unsupported(f"the PTX name {name}, which is no special register of ours nor a .reg in this C++ block")

    def elements(self, argument: Argument) -> tuple[Expression, ...]:
        """Of a vector in braces or in a vector register; or else the one scalar."""
        if isinstance(argument, Vector):
            return argument.elements
        if isinstance(argument, Address):
            raise Invalid("an address stands where a value should")
        parts = [f"{argument.terms[0]}.{axis}" for axis in "xyzw"] if len(argument.terms) == 1 else []
        return tuple(Expression((part,)) for part in parts if self.find(part)) or (argument,)

    def _constant(self, terms: tuple[str, ...]) -> str:
        """PTX's operators are C's, on 64 bits."""
        words = []
        for term in terms:
            if is_name(term):
                if self.register(term).width:
                    raise Invalid(f"the register {term} is in a constant expression")
                words.append(self.register(term).variable)
            elif integer := _INTEGER.fullmatch(term):
                digits = integer[1]
                value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0) if len(digits) < 99 else 2**64
                if value >> 64:
                    raise Invalid(f"{term} has more than 64 bits")
                words.append(f"{value}ull" if integer[2] or value >> 63 else f"{value}ll")
            elif term[0].isdigit():
                raise Invalid(f"{term} is no integer")
            else:
                words.append(term)
        return f"({' '.join(words)})"

    def _float(self, terms: tuple[str, ...], kind: str) -> str | None:
        *signs, literal = (term for term in terms if term not in "()")
        if not literal[0].isdigit() or literal.isdigit() or _INTEGER.fullmatch(literal):
            return None
        if set(signs) - {"-", "+"}:
            raise Unsupported("arithmetic on PTX's floating-point constants")
        if kind not in ("f32", "f64", "b32", "b64"):
            raise Invalid(f"{literal} is no .{kind}")
        own, held = qualified(f"f{WIDTHS[kind]}"), {"f": "f32", "d": "f64"}.get(literal[1].lower())
        if held:
            literal = qualified(f"as<{held}>(b{WIDTHS[held]}(0x{literal[2:]}))")
        return f"{qualified(f'as<{kind}>')}({own}({' '.join(signs)} {literal}))"

    def _fitting(self, name: str, parameter: Parameter) -> Register:
        register, width = self.register(name), WIDTHS[parameter.type]
        # Old code reads the special registers as 16 bits.
        may_be_wider = parameter.may_be_wider or not register.is_writable
        if register.width not in (0, width) and not (may_be_wider and register.width > width):
            held = "is a predicate" if register.width == 1 else f"has {register.width} bits"
            raise Invalid(f"{name} {held}, and is used as .{parameter.type}")
        return register

    def _scalar(self, expression: Expression, parameter: Parameter) -> str:
        terms, kind = expression.terms, parameter.type
        if kind == "pred" and len(terms) == 2 and terms[0] == "!":
            return "!" + self._scalar(Expression(terms[1:]), parameter)
        name, _, suffix = terms[0].rpartition(".")
        if len(terms) == 1 and _SELECTOR.fullmatch(suffix) and name and kind in ("u32", "s32"):
            width, whole = 8 if suffix[0] == "b" else 16, self._scalar(Expression((name,)), parameter)
            return f"{qualified('extract_field')}({whole}, {width * int(suffix[1])}, {width})"
        if len(terms) == 1 and is_name(terms[0]) and (register := self._fitting(terms[0], parameter)).width:
            return f"{qualified(f'from_register<{kind}>')}({register.variable})"
        if literal := self._float(terms, kind):
            return literal
        return f"{qualified(f'from_constant<{kind}>')}{self._constant(terms)}"

    def _address(self, terms: tuple[str, ...]) -> str:
        if not is_name(terms[0]) or not (base := self.register(terms[0])).width:
            return qualified("u64") + self._constant(terms)
        if base.width not in (16, 32, 64) or terms[1:2] not in ((), ("+",), ("-",)):
            raise Invalid("an address is a register, and then perhaps + and a constant")
        return f"{qualified('u64')}({base.variable})" + (f" + {self._constant(terms[1:])}" if terms[1:] else "")

    def _shaped(self, argument: Argument, parameter: Parameter) -> tuple[Expression, ...]:
        elements = self.elements(argument)
        if len(elements) != (parameter.length or 1):
            raise Invalid(f"an operand has {len(elements)} elements, where there should be {parameter.length or 1}")
        return elements

    def read(self, argument: Argument, parameter: Parameter) -> str:
        if parameter.type == "address":
            if not isinstance(argument, Address):
                raise Invalid("an address is not in brackets")
            return self._address(argument.terms)
        values = ", ".join(self._scalar(element, parameter) for element in self._shaped(argument, parameter))
        vector = qualified(f"Vector<{parameter.type}, {parameter.length}>")
        return f"{vector}{{{{{values}}}}}" if parameter.length else values

    def _target(self, terms: tuple[str, ...], parameter: Parameter, value: str) -> str:
        if terms == ("_",):
            return ""
        if len(terms) > 1 or not is_name(terms[0]) or not self.register(terms[0]).is_writable:
            raise Invalid(f"{' '.join(terms)} cannot be written")
        register = self._fitting(terms[0], parameter)
        return f"{register.variable} = {qualified('to_register')}<{register.type}>({value}); "

    def write(self, argument: Argument, parameter: Parameter, value: str) -> str:
        elements = self._shaped(argument, parameter)
        if parameter.length:
            return "".join(self._target(one.terms, parameter, f"{value}.at[{n}]") for n, one in enumerate(elements))
        terms = elements[0].terms
        if not parameter.has_predicate:
            return self._target(terms, parameter, value)
        first, second = (terms[:1], terms[2:]) if terms[1:2] == ("|",) else (terms, ("_",))
        predicate = Parameter("p", "pred", is_result=True)
        return self._target(first, parameter, f"{value}.value") + self._target(second, predicate, f"{value}.holds")
