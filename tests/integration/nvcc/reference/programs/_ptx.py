"""Writes a program for a family of the table of PTX instructions, with a kernel for each of a sample of its forms."""

import itertools
import random
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[5] / "src"))

from gfxforge.nvcc.ptx import rows, table

FAMILIES, WIDTHS = table.FAMILIES, rows.WIDTHS
# The constraint and the C++ type for each width. A predicate or a byte passes through a word.
HOLDERS = {1: ("r", "u32"), 8: ("r", "u32"), 16: ("h", "u16"), 32: ("r", "u32"), 64: ("l", "u64"), 128: ("q", "u128")}
HEAD = """// nvcc: -arch=sm_90
#include "harness.h"
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
template <class T, int n> struct Outputs { T at[n]; };
const ref::Domain flag{{0, 1}, [](ref::Random &random) { return random() & 1; }};
struct Row { const char *name; ref::Kernel *kernel; size_t edges, draws, arity; const ref::Domain *of[5]; };
"""
# As ROW, but with no macro round the asm statements, so that a test can see which rows of the table they use.
KERNEL = """__global__ void k{}(const ref::Operand *operands, ref::Result *results, u32 arity, u32 count) {{
  const u32 index = blockIdx.x * 128 + threadIdx.x;
  if (index >= count) return;
  [[maybe_unused]] const ref::Operand *in = operands + index * arity;
  ref::Result &out = results[index];
  {};
}}"""
MAIN = """int main() {
  for (const Row &row : all_rows) {
    auto run = [&](auto... places) { ref::row(row.name, row.kernel, {*row.of[places]...}, row.edges, row.draws); };
    row.arity == 1 ? run(0) : row.arity == 2 ? run(0, 1) : row.arity == 3 ? run(0, 1, 2) :
    row.arity == 4 ? run(0, 1, 2, 3) : run(0, 1, 2, 3, 4);
  }
}"""


def name_of(form):
    return ".".join([form.row.opcode, *(value for value in form.given.values() if value)])


def forms(row, most, is_valid=lambda form: True):
    """All, or `most` of them; but always enough to have every modifier, and every optional one left out."""
    choices = [(*slot.choices, *[""] * (slot.default is not None)) for slot in row.slots]
    order = list(itertools.product(*choices))
    random.Random(row.pattern).shuffle(order)
    names, unseen, needed, spare = [slot.name for slot in row.slots], set(), [], []
    unseen.update((place, choice) for place, some in enumerate(choices) for choice in some)
    for values in order:
        form = rows.Form(row, dict(zip(names, values, strict=True)))
        is_new = bool(unseen & set(enumerate(values)))
        if (is_new or len(spare) < most) and is_valid(form):
            (needed if is_new else spare).append(form)
            unseen -= set(enumerate(values))
    return sorted(needed + spare[: max(0, most - len(needed))], key=name_of)


class Statement:
    """An asm statement in the making. Its outputs have to be added before its inputs."""

    def __init__(self):
        self.before, self.after, self.outputs, self.inputs, self.kinds = [], [], [], [], []

    def _operand(self, kind, to_register, from_register):
        operand = f"%{len(self.outputs) + len(self.inputs) - 1}"
        if WIDTHS[kind] > 8:
            return operand
        register = f"t{operand[1:]}"
        self.before.append(f".reg .{'pred' if kind == 'pred' else 'b8'} {register};")
        self.before += [to_register.format(register, operand)] * bool(to_register)
        self.after += [from_register.format(operand, register)] * bool(from_register)
        return register

    def output(self, kind):
        self.outputs.append(f'"={HOLDERS[WIDTHS[kind]][0]}"(o{len(self.outputs)})')
        self.kinds.append(kind)
        return self._operand(kind, "", "selp.u32 {}, 1, 0, {};" if kind == "pred" else "cvt.u32.u8 {}, {};")

    def input(self, kind, value):
        constraint, holder = HOLDERS[WIDTHS[kind]]
        self.inputs.append(f'"{constraint}"({holder}({value}))')
        return self._operand(kind, "setp.ne.u32 {}, {}, 0;" if kind == "pred" else "cvt.u8.u32 {}, {};", "")

    def result(self, parameter, kind=None, alone=False):
        text = braced(parameter, [self.output(kind or parameter.type) for _ in range(parameter.length or 1)])
        return f"{text}|{self.output('pred')}" if parameter.has_predicate and not alone else text

    def code(self, form, arguments):
        text = " ".join(["{", *self.before, f"{name_of(form)} {', '.join(arguments)};", *self.after, "}"])
        declared = "".join(f"{HOLDERS[WIDTHS[kind]][1]} o{number}; " for number, kind in enumerate(self.kinds))
        return f'{declared}asm volatile("{text}" : {", ".join(self.outputs)} : {", ".join(self.inputs)} : "memory");'

    def outcome(self):
        holder = HOLDERS[max(WIDTHS[kind] for kind in self.kinds)][1]
        values = ", ".join(f"o{number}" for number in range(len(self.kinds)))
        return f"out = Outputs<{holder}, {len(self.kinds)}>{{{{{values}}}}}"


def braced(parameter, elements):
    return f"{{{', '.join(elements)}}}" if parameter.length else elements[0]


def domain(kind):
    if kind in ("f16", "bf16", "f32", "f64", "f16x2", "bf16x2"):
        return f"ref::{kind}"
    return {"pred": "flag", "u16x2": "ref::i16x2", "s16x2": "ref::i16x2"}.get(kind, f"ref::i{min(WIDTHS[kind], 64)}")


@dataclass
class Case:
    """One row of results. The body reads `in[]` and sets `out`, in blocks of 128 threads."""

    name: str
    body: str
    domains: list[str]
    edges: int = 1024
    draws: int = 256


def write(cases, head=""):
    cases = list(cases)
    print(HEAD + head)
    for number, case in enumerate(cases):
        print(KERNEL.format(number, case.body))
    print("const Row all_rows[] = {")
    for number, case in enumerate(cases):
        domains = ", ".join(f"&{domain}" for domain in case.domains)
        print(f'  {{"{case.name}", k{number}, {case.edges}, {case.draws}, {len(case.domains)}, {{{domains}}}}},')
    print("};\n" + MAIN)
