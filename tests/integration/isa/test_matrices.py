"""Every dense MFMA form against the layouts of AMD's manuals, and narrow floats against HIP's host code.

The inputs are small integers, so every sum is exact in whatever order it is added.
"""

import random
import re
import struct
from dataclasses import dataclass
from operator import mul

import pytest

from support.cards import CDNA, cards
from support.number_formats import bits_in, encoded

full = pytest.mark.full

GFX90A = """f32_32x32x1f32:2 f32_16x16x1f32:4 f32_4x4x1f32:16 f32_32x32x2f32 f32_16x16x4f32
    f32_32x32x4f16:2 f32_16x16x4f16:4 f32_4x4x4f16:16 f32_32x32x8f16 f32_16x16x16f16
    f32_32x32x2bf16:2 f32_16x16x2bf16:4 f32_4x4x2bf16:16 f32_32x32x4bf16 f32_16x16x8bf16
    f32_32x32x4bf16_1k:2 f32_16x16x4bf16_1k:4 f32_4x4x4bf16_1k:16 f32_32x32x8bf16_1k f32_16x16x16bf16_1k
    i32_32x32x4i8:2 i32_16x16x4i8:4 i32_4x4x4i8:16 i32_32x32x8i8 i32_16x16x16i8 f64_16x16x4f64 f64_4x4x4f64:4"""
LATER = """f32_32x32x1_2b_f32:2 f32_16x16x1_4b_f32:4 f32_4x4x1_16b_f32:16 f32_32x32x2_f32 f32_16x16x4_f32
    f32_32x32x4_2b_f16:2 f32_16x16x4_4b_f16:4 f32_4x4x4_16b_f16:16 f32_32x32x8_f16 f32_16x16x16_f16
    f32_32x32x4_2b_bf16:2 f32_16x16x4_4b_bf16:4 f32_4x4x4_16b_bf16:16 f32_32x32x8_bf16 f32_16x16x16_bf16
    i32_32x32x4_2b_i8:2 i32_16x16x4_4b_i8:4 i32_4x4x4_16b_i8:16 i32_32x32x16_i8 i32_16x16x32_i8
    f64_16x16x4_f64 f64_4x4x4_4b_f64:4
    f32_32x32x16_fp8_fp8 f32_32x32x16_fp8_bf8 f32_32x32x16_bf8_fp8 f32_32x32x16_bf8_bf8
    f32_16x16x32_fp8_fp8 f32_16x16x32_fp8_bf8 f32_16x16x32_bf8_fp8 f32_16x16x32_bf8_bf8 """
FORMS = {
    "gfx908": " ".join(form for form in GFX90A.split() if "_1k" not in form and "f64" not in form),
    "gfx90a": GFX90A,
    "gfx942": LATER + "f32_32x32x4_xf32 f32_16x16x8_xf32",
    "gfx950": LATER
    + "f32_32x32x16_f16 f32_16x16x32_f16 f32_32x32x16_bf16 f32_16x16x32_bf16 i32_32x32x32_i8 i32_16x16x64_i8",
}
MIXED = ["fp8", "bf8", "fp6", "bf6", "fp4"]
# Where the operands lie among the registers that a case is given. D is all that comes back.
D, A, B, SCALES, REGISTERS = 0, 32, 40, 48, 50


def sums_file(gfx):
    return "a" if gfx == "gfx908" else "v"


@dataclass
class Case:
    name: str
    blocks: int = 1
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0
    negated: tuple = (0, 0, 0)
    constant: int | None = None
    scale_bytes: tuple = ()
    # One value for all of A, one for all of B, and the product that they must give.
    uniform: tuple = ()

    def __post_init__(self):
        self.sums, size, depth, inputs = re.match(
            r"(\w32|f64)_(\d+)x\d+x(\d+)(?:_\d+b)?_?(.*?)(?:_1k)?$", self.name
        ).groups()
        self.size, self.depth, self.mixed = int(size), int(depth), inputs == "f8f6f4"
        self.inputs = [MIXED[self.cbsz], MIXED[self.blgp]] if self.mixed else (inputs.split("_") * 2)[:2]
        self.elements = self.depth * self.size * self.blocks // 64

    def assembly(self, gfx):
        def span(first, bits, file="v"):
            return f"{file}[{first}:{first + bits // 32 - 1}]"

        sums = span(D, self.size**2 * self.blocks // 64 * bits_in(self.sums), sums_file(gfx))
        a, b = (span(first, self.elements * bits_in(number)) for first, number in zip((A, B), self.inputs, strict=True))
        addend = sums if self.constant is None else self.constant if self.sums == "i32" else float(self.constant)
        text = f"v_mfma_{'scale_' * bool(self.scale_bytes)}{self.name} {sums}, {a}, {b}, {addend}"
        if self.scale_bytes:
            a, b = self.scale_bytes
            text += f", v{SCALES}, v{SCALES + 1} op_sel:[{a & 1},{b & 1},0] op_sel_hi:[{a >> 1},{b >> 1},0]"
        text += "".join(f" {field}:{value}" for field in ("cbsz", "abid", "blgp") if (value := getattr(self, field)))
        return text + (" neg:[{},{},{}]".format(*self.negated) if any(self.negated) else "")

    def input_place(self, number, block, row, k):
        """The lane, and the element in it."""
        group, element = divmod(k, self.elements)
        if self.mixed and bits_in(number) == 8:
            half, group = divmod(k // 16, 64 // self.size)
            element = half * 16 + k % 16
        return (group * self.blocks + block) * self.size + row, element

    def output_place(self, block, row, column):
        if self.size == 4:
            return (16 * row + 4 * block + column, 0) if self.sums == "f64" else (4 * block + column, row)
        if self.sums == "f64":
            return 16 * (row % 4) + column, row // 4
        if self.size == 16:
            return 16 * (row // 4) + column, 4 * block + row % 4
        return 32 * (row // 4 % 2) + column, 16 * block + 4 * (row // 8) + row % 4

    def b_lane(self, lane):
        patterns = [lane, lane % 32, lane % 32 + 32, (lane + 16) % 64, *(lane % 16 + 16 * group for group in range(4))]
        return lane if self.mixed else patterns[self.blgp]

    def run_by_hand(self, generator, gfx):
        """The registers of each lane, as one integer, and D after the instruction."""
        count = self.size**2 * self.blocks // 64
        a, b, c, scales = (
            [generator.choices(values, k=length) for _ in range(64)]
            for values, length in (
                (self.uniform[:1] or range(-4, 5), self.elements),
                (self.uniform[1:2] or range(-4, 5), self.elements),
                (range(-99, 99), count),
                (range(125, 130), 8),
            )
        )

        def packed(values, number):
            return sum(encoded(value, number, gfx) << index * bits_in(number) for index, value in enumerate(values))

        def line(slot, block, row):
            places = (self.input_place(self.inputs[slot], block, row, k) for k in range(self.depth))
            values = [b[self.b_lane(lane)][element] if slot else a[lane][element] for lane, element in places]
            if self.scale_bytes:
                byte = 4 * slot + self.scale_bytes[slot]
                return [value * 2 ** (scales[k // 32 * self.size + row][byte] - 127) for k, value in enumerate(values)]
            return [-value for value in values] if self.negated[slot] else values

        d = [[0] * count for _ in range(64)]
        for block in range(self.blocks):
            source = block if self.mixed else (block >> self.cbsz << self.cbsz) + self.abid
            columns = [line(1, block, column) for column in range(self.size)]
            for row in range(self.size):
                values = line(0, source, row)
                for column in range(self.size):
                    lane, element = self.output_place(block, row, column)
                    addend = c[lane][element] if self.constant is None else self.constant
                    product = self.uniform[2] if self.uniform else sum(map(mul, values, columns[column]))
                    d[lane][element] = product + (-addend if self.negated[2] else addend)
        operands = ((D, c, self.sums), (A, a, self.inputs[0]), (B, b, self.inputs[1]), (SCALES, scales, "i8"))
        before = [
            sum(packed(rows[lane], number) << 32 * first for first, rows, number in operands) for lane in range(64)
        ]
        return before, d


def cases_of(gfx):
    cases = []
    for form in FORMS[gfx].split():
        name, _, count = form.partition(":")
        blocks = int(count or 1)
        cases.append(Case(name, blocks))
        if "f64" in name:
            cases.append(Case(name, blocks, constant=2))
            if gfx != "gfx90a":
                cases += [Case(name, blocks, negated=negated) for negated in ((1, 0, 1), (0, 1, 0))]
        elif blocks > 1:
            for cbsz in range(1, blocks.bit_length()):
                constant = -4 if cbsz % 2 and gfx != "gfx908" else None
                cases.append(Case(name, blocks, cbsz, len(cases) % 2**cbsz, len(cases) % 8, constant=constant))
    first = cases[0]
    cases += [Case(first.name, first.blocks, blgp=pattern) for pattern in range(1, 8)]
    if gfx == "gfx950":
        for name in ("f32_32x32x64_f8f6f4", "f32_16x16x128_f8f6f4"):
            for a in range(5):
                cases.append(Case(name, cbsz=a, blgp=(a + 2) % 5, scale_bytes=(a % 4, 3 - a % 4)))
            cases.append(Case(name, cbsz=1, blgp=4))
    if gfx == "gfx942":  # xf32 drops the eleventh bit of the fraction
        cases.append(Case("f32_16x16x8_xf32", constant=0, uniform=(1 + 2**-10 + 2**-11, 1, 8 + 2**-7)))
    if gfx == "gfx908":  # its C cannot be a constant
        return cases
    # Only gfx90a takes a denormal f16 for zero.
    name = "f32_16x16x16f16" if gfx == "gfx90a" else "f32_16x16x16_f16"
    return [*cases, Case(name, constant=0, uniform=(2**-15, 1, 0 if gfx == "gfx90a" else 2**-11))]


PROGRAM = """#include "harness.h"
template <int count> using Dwords = u32 __attribute__((ext_vector_type(count), aligned(4)));
struct Lane {{ u32 d[32], a[8], b[8], scales[2]; }};
#define AS(count, field) *reinterpret_cast<Dwords<count> *>(lane.field)
__global__ void multiply(Lane *lanes) {{
    Lane &lane = lanes[blockIdx.x * 64 + threadIdx.x];
    auto d = AS(32, d);
    auto a = AS(8, a), b = AS(8, b);
    auto scales = AS(2, scales);
    asm volatile({body} : "+{{{file}[0:31]}}"(d)
                 : "s"(blockIdx.x), "{{v[32:39]}}"(a), "{{v[40:47]}}"(b), "{{v[48:49]}}"(scales) : "scc");
    AS(32, d) = d;
}}
int main(int, char **paths) {{
    Shared<Lane> lanes({count} * 64);
    fread(lanes.data, sizeof(Lane), {count} * 64, fopen(paths[1], "rb"));
    multiply<<<{count}, 64>>>(lanes.data);
    (void)hipDeviceSynchronize();
    fwrite(lanes.data, sizeof(Lane), {count} * 64, fopen(paths[2], "wb"));
}}"""


@pytest.mark.parametrize("gfx", cards(["gfx950"], CDNA))
def test_every_dense_form(emulate, tmp_path, gfx):
    cases, generator = cases_of(gfx), random.Random(0)
    # Each workgroup runs the case of its own number.
    branch = r'"s_cmp_eq_u32 %1, {}\n s_cbranch_scc0 1f\n {}\n 1:\n"'
    body = "\n".join(branch.format(number, case.assembly(gfx)) for number, case in enumerate(cases))
    source, before, after = (tmp_path / name for name in ("matrices.hip", "before", "after"))
    source.write_text(PROGRAM.format(body=body, count=len(cases), file=sums_file(gfx)))
    inputs, expected = zip(*(case.run_by_hand(generator, gfx) for case in cases), strict=True)
    before.write_bytes(b"".join(lane.to_bytes(4 * REGISTERS, "little") for lanes in inputs for lane in lanes))
    for simd in ("", "avx2", "sse2"):
        emulate(source, before, after, gfx=gfx, simd=simd, flags=("-O1",))
        results, wrong = after.read_bytes(), []
        for number, (case, d) in enumerate(zip(cases, expected, strict=True)):
            layout = f"<{len(d[0])}" + {"f32": "f", "f64": "d", "i32": "i"}[case.sums]
            offsets = (4 * REGISTERS * (64 * number + lane) for lane in range(64))
            if [list(struct.unpack_from(layout, results, offset)) for offset in offsets] != d:
                wrong.append(case.assembly(gfx))
        assert wrong == [], simd


@full
@pytest.mark.parametrize(("gfx", "checks"), [("gfx942", 8), ("gfx950", 17)])
def test_narrow_floats_convert_as_hips_host_code_does(emulate, gfx, checks):
    lines = emulate("narrow_floats", gfx=gfx, flags=("-O1", f"-DCARD_{gfx}")).stdout.splitlines()
    assert [line for line in lines if not line.startswith("ok")] == []
    assert len(lines) == checks
