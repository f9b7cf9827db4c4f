"""Every dense WMMA form against the layouts of AMD's manuals. The inputs are small integers, so every sum is exact."""

import random
import re
from dataclasses import dataclass
from operator import mul

import pytest

from support.cards import WIDE, cards
from support.number_formats import bits_in, encoded

PAIRS = ["fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"]
HALVES = ["f32_16x16x{}_f16", "f32_16x16x{}_bf16", "f16_16x16x{}_f16", "bf16_16x16x{}_bf16"]
GFX11 = [*(name.format(16) for name in HALVES), "i32_16x16x16_iu8", "i32_16x16x16_iu4"]
FORMS = {
    "gfx1100": GFX11,
    "gfx1151": GFX11,
    "gfx1201": [*GFX11, "i32_16x16x32_iu4", *(f"f32_16x16x16_{pair}" for pair in PAIRS)],
    "gfx1250": [
        *(name.format(32) for name in [*HALVES, "bf16f32_16x16x{}_bf16"]),
        *(f"{sums}_16x16x{depth}_{pair}" for sums in ("f32", "f16") for depth in (64, 128) for pair in PAIRS),
        *("f32_16x16x4_f32", "i32_16x16x64_iu8"),
    ],
}
# Where the operands lie among a lane's registers.
D, C, A, B, REGISTERS = 0, 8, 16, 32, 48


@dataclass
class Case:
    gfx: str
    lanes: int
    name: str
    signed: tuple = (1, 1)
    formats: tuple = ()
    constant: int | None = None
    high: bool = False
    negated_c: bool = False

    def __post_init__(self):
        sums, depth, inputs = re.fullmatch(r"(\w+)_16x16x(\d+)_(\w+)", self.name).groups()
        self.depth, self.groups, self.copies = int(depth), self.lanes // 16, self.gfx.startswith("gfx11")
        self.d, self.c = ("bf16", "f32") if sums == "bf16f32" else (sums, sums)
        self.inputs = self.formats or (inputs.replace("iu", "i").split("_") * 2)[:2]

    def elements(self, number):
        """How many a lane holds. They fill at least one register."""
        return self.depth if self.copies else max(self.depth // self.groups, 32 // bits_in(number))

    def sum_bits(self, number):
        return 32 if self.copies else bits_in(number)

    def assembly(self):
        def span(first, bits):
            return f"v[{first}:{first + bits // 32 - 1}]"

        a, b = (span(at, self.elements(kind) * bits_in(kind)) for at, kind in zip((A, B), self.inputs, strict=True))
        d, c = (span(at, 16 // self.groups * self.sum_bits(kind)) for at, kind in ((D, self.d), (C, self.c)))
        if self.constant is not None:
            c = self.constant if self.c == "i32" else float(self.constant)
        text = f"v_wmma_{self.name} {d}, {a}, {b}, {c}"
        for side, number in zip("ab", self.formats, strict=False):
            text += f" matrix_{side}_fmt:MATRIX_FMT_{number.upper()}"
        if self.c == "i32":
            text += " neg_lo:[{},{},0]".format(*self.signed)
        return text + " op_sel:[0,0,1]" * self.high + " neg_lo:[0,0,1]" * self.negated_c

    def input_places(self, number, row, k):
        """Each lane and element that holds it."""
        if self.copies:
            return [(16 * group + row, k) for group in range(self.groups)]
        run = (16 if bits_in(number) == 8 else 32) if self.formats else self.elements(number)
        turn, group = divmod(k // run, self.groups)
        return [(16 * group + row, turn * run + k % run)]

    def sum_place(self, number, row, column):
        """The lane, and the first bit in its registers."""
        if self.copies:
            return 16 * (row % self.groups) + column, 32 * (row // self.groups) + 16 * self.high
        if self.lanes == 32:
            return 16 * (row // 8) + column, row % 8 * bits_in(number)
        return 16 * (row // 8) + 32 * (row // 4 % 2) + column, row % 4 * bits_in(number)

    def run_by_hand(self, generator):
        """The registers of each lane, as one integer, before and after the instruction."""
        before, lines = [0] * self.lanes, []
        for first, number, signed in zip((A, B), self.inputs, self.signed, strict=True):
            # bf16 has whole numbers up to 256 only.
            values = (
                (range(-1, 2) if self.d == "bf16" else range(-3, 4)) if signed else (0, 1, 2 ** bits_in(number) - 1)
            )
            lines.append([generator.choices(values, k=self.depth) for _ in range(16)])
            for row, k in ((row, k) for row in range(16) for k in range(self.depth)):
                for lane, element in self.input_places(number, row, k):
                    before[lane] |= encoded(lines[-1][row][k], number) << 32 * first + element * bits_in(number)
        results = [0] * self.lanes
        for row, column in ((row, column) for row in range(16) for column in range(16)):
            addend = generator.randrange(-99, 99)
            lane, bit = self.sum_place(self.c, row, column)
            before[lane] |= encoded(addend, self.c) << 32 * C + bit
            addend = self.constant or (-addend if self.negated_c else addend)
            lane, bit = self.sum_place(self.d, row, column)
            results[lane] |= encoded(sum(map(mul, lines[0][row], lines[1][column])) + addend, self.d) << bit
        return before, [registers | result for registers, result in zip(before, results, strict=True)]


def cases_of(gfx, lanes):
    cases = []
    for name in FORMS[gfx]:
        cases += [Case(gfx, lanes, name), Case(gfx, lanes, name, constant=2)]
        if name.startswith("i32"):
            cases += [Case(gfx, lanes, name, signed=signed) for signed in ((0, 0), (0, 1), (1, 0))]
        elif name.startswith("f32") and name.endswith("16"):
            cases.append(Case(gfx, lanes, name, negated_c=True))
        elif gfx.startswith("gfx11"):
            cases.append(Case(gfx, lanes, name, high=True))
    if gfx == "gfx1250":
        mixed = ["fp8", "bf8", "fp6", "bf6", "fp4"]
        cases += [Case(gfx, lanes, "f32_16x16x128_f8f6f4", formats=(mixed[at], mixed[at - 2])) for at in range(5)]
    return cases


PROGRAM = """#include "harness.h"
using Sixteen = u32 __attribute__((ext_vector_type(16), aligned(4)));
__global__ void multiply(Sixteen *registers) {{
    Sixteen *own = registers + 3 * (blockIdx.x * LANES + threadIdx.x);
    asm volatile({body} : "+{{v[0:15]}}"(own[0])
                 : "s"(blockIdx.x), "{{v[16:31]}}"(own[1]), "{{v[32:47]}}"(own[2]) : "scc");
}}
int main(int, char **paths) {{
    Shared<Sixteen> registers(3 * {count} * LANES);
    fread(registers.data, 3 * sizeof(Sixteen), {count} * LANES, fopen(paths[1], "rb"));
    multiply<<<{count}, LANES>>>(registers.data);
    (void)hipDeviceSynchronize();
    fwrite(registers.data, 3 * sizeof(Sixteen), {count} * LANES, fopen(paths[2], "wb"));
}}"""


@pytest.mark.parametrize(
    ("gfx", "lanes"), cards([("gfx1201", 32)], [*((gfx, 32) for gfx in FORMS), ("gfx1100", 64), ("gfx1201", 64)])
)
def test_every_dense_form(emulate, tmp_path, gfx, lanes):
    cases, generator = cases_of(gfx, lanes), random.Random(0)
    # Each workgroup runs the case of its own number.
    branch = r'"s_cmp_eq_u32 %1, {}\n s_cbranch_scc0 1f\n {}\n 1:\n"'
    body = "\n".join(branch.format(number, case.assembly()) for number, case in enumerate(cases))
    source, before, after = (tmp_path / name for name in ("wmma.hip", "before", "after"))
    source.write_text(PROGRAM.format(body=body, count=len(cases)))

    def packed(wave):
        return b"".join(lane.to_bytes(4 * REGISTERS, "little") for lane in wave)

    inputs, expected = zip(*(case.run_by_hand(generator) for case in cases), strict=True)
    before.write_bytes(b"".join(map(packed, inputs)))
    for simd in ("", "sse2"):
        emulate(source, before, after, gfx=gfx, simd=simd, flags=("-O1", *[WIDE] * (lanes == 64)))
        results, size = after.read_bytes(), 4 * REGISTERS * lanes
        wrong = [
            case.assembly()
            for number, case in enumerate(cases)
            if results[number * size : (number + 1) * size] != packed(expected[number])
        ]
        assert wrong == [], simd
