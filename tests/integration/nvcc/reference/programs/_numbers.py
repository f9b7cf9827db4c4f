"""Writes a program from expressions in the operands `a`, `b`, `c` and `d`."""

from dataclasses import dataclass, field

MODES = ("rn", "rz", "rd", "ru")
# An operand is a type, and a domain of harness.h or numbers.h.
FLOAT, DOUBLE = ("float", "f32"), ("double", "f64")
FLOAT_LIMITS, DOUBLE_LIMITS = ("float", "limits32"), ("double", "limits64")
INT, UINT = ("int", "i32"), ("unsigned", "i32")
LL, ULL = ("long long", "i64"), ("unsigned long long", "i64")
INTEGERS = {
    **{"short": ("short", "ties16"), "int": ("int", "ties32"), "ll": ("long long", "ties64")},
    **{"ushort": ("unsigned short", "ties16"), "uint": ("unsigned", "ties32"), "ull": ("unsigned long long", "ties64")},
}


def between(type_name, low, high):
    return type_name, f"between<{type_name}, {int(low * 8)}, {int(high * 8)}>()"


def counting(low, high, type_name="int"):
    return type_name, f"counting<{low}, {high}>()"


@dataclass
class Program:
    """With `on_host`, the host computes the rows, and the program needs no GPU."""

    head: str = ""
    on_host: bool = False
    functions: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)

    def row(self, expression, *operands, returns=None, before="", any_nan=False, within="", edges=1024, draws=256):
        """`returns` is the type that the expression must have, and `before` has statements that come first."""
        name = f"{before} {expression} of {', '.join(type_name for type_name, _ in operands)}".strip().replace(
            ": ", ":"
        )
        name += f" ~{within}" if within else ""
        body = [f"auto {'abcd'[n]} = in[{n}].as<{type_name}>();" for n, (type_name, _) in enumerate(operands)]
        body += [before, f"auto result = {expression};"]
        body += [f'static_assert(std::is_same<decltype(result), {returns}>::value, "");'] if returns else []
        body += ["out = quiet(result);" if any_nan else "out = result;"]
        function, text = f"row{len(self.calls)}", " ".join(body)
        self.functions.append(
            f"void {function}(const Operand *in, Result &out) {{ {text} }}"
            if self.on_host
            else f"ROW({function}, {text})"
        )
        domains = ", ".join(domain for _, domain in operands)
        self.calls.append(
            f'{"host_row" * self.on_host or "row"}("{name}", {function}, {{{domains}}}, {edges}, {draws});'
        )

    def print(self):
        head = ['#include "numbers.h"', "using namespace ref;", self.head]
        print("\n".join([*head, *self.functions, "UNOPTIMISED int main() {", *self.calls, "}"]))
