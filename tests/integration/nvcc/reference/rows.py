"""The reference programs, what they print, and the short form in which NVIDIA's results are kept.

A program is `programs/NAME.cu`, or `programs/NAME.py`, which prints one. A line `// nvcc: OPTIONS` in it gives both
compilers more options; `// test: -O0` also tests it unoptimised, and `// test: full` leaves it to `test-all`.

It prints a line for each case, `NAME: OPERANDS -> RESULT`, and the cases of one name are a row. Results must be the
same text, unless the name ends in a tolerance, such as `~f32,2ulp` or `~f16,1ulp,1e-3abs`. They are then the bits
of one or more floats in hex, each within either bound of NVIDIA's; NaN matches NaN, and zeros have the same sign.
"""

import base64
import hashlib
import math
import re
import struct
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
RESULTS = Path(__file__).with_name("results")
OPTIONS = ("-std=c++17", "--extended-lambda", "--expt-relaxed-constexpr", f"-I{PROGRAMS}")
# Each format's hex digits, and struct's code for it.
FORMATS = {"f16": (4, ">e"), "bf16": (4, ">f"), "f32": (8, ">f"), "f64": (16, ">d")}
# An exact row with more text than this is kept as checksums.
LONGEST_IN_FULL = 80

Cases = list[tuple[str, str]]


def without(*places):
    """Hex digits, counted from the lowest."""
    return lambda operands, result: "".join("." if at in places else digit for at, digit in enumerate(result[::-1]))[
        ::-1
    ]


def except_at(pattern):
    return lambda operands, result: "left out" if re.fullmatch(pattern, operands) else result


# What is left out, of NVIDIA's results and of ours alike: patterns of the program and of the row's start, and a
# function from a case's operands and result to what is compared. After a change, record the program again.
LEFT_OUT = [
    # `__tanf` is a quotient, and at 1.5 the error that CUDA allows `__cosf` is twenty times the row's tolerance.
    ("approximate", r"__tanf\(fabsf", except_at("[3b]fc00000")),
    # An error within CUDA's bound decides whether the largest float to the power of 1 overflows.
    ("approximate", r"kind\(__powf", except_at("7f7fffff 3f800000")),
    # ptxas 13.0 loads half of a register of 128 bits in braces, and misreads the high half of a pair cut from 64 bits.
    ("ptx_memory", r"ldu?\..*\.b128", without(*range(16, 32))),
    ("ptx_memory", r"atom\..*shared.*f16x2", without(20, 21, 22, 23)),
    ("ptx_memory", r"red\..*shared.*f16x2", without(4, 5, 6, 7)),
    # nvcc evaluates the expression of a "+" operand twice, and we do so once.
    ("ptx_statements", "evaluated once", without(*range(8, 24))),
    # PTX leaves the rounding of sums open, and the H100 rounds these to f16 before it adds C. Their exact rows remain.
    ("ptx_matrix", r".*\.f16\.e\dm\d\.e\dm\d\.f16 ~", except_at(".*")),
]


@dataclass(frozen=True)
class Program:
    path: Path

    @property
    def name(self):
        return self.path.stem

    @cached_property
    def source(self):
        if self.path.suffix == ".py":
            return subprocess.run(
                [sys.executable, "-B", self.path], stdout=subprocess.PIPE, text=True, check=True
            ).stdout
        return self.path.read_text()

    @property
    def options(self):
        return [*OPTIONS, *" ".join(re.findall(r"(?m)^// nvcc: (.*)", self.source)).split()]

    @property
    def marks(self):
        """Read from a generator's own text, so that collecting the tests runs nothing."""
        return " ".join(re.findall(r"// test: ([-\w ]*)", self.path.read_text())).split()

    @property
    def sha256(self):
        """Without comments and spaces, which can change with no new recording."""
        return hashlib.sha256(re.sub(r"//(?! nvcc: ).*|\s+", "", self.source).encode()).hexdigest()

    @property
    def results(self):
        return RESULTS / f"{self.name}.txt"


def programs():
    """A Python file whose name starts with `_` is a part of the generators."""
    return [Program(path) for path in sorted(PROGRAMS.glob("[!_]*")) if path.suffix in (".cu", ".py")]


def parse(output: str) -> dict[str, Cases]:
    rows = defaultdict(list)
    for line in output.splitlines():
        case, arrow, result = line.rpartition(" -> ")
        name, _, operands = case.partition(": ")
        if not arrow:
            raise ValueError(f"not NAME: OPERANDS -> RESULT: {line!r}")
        rows[name].append((operands, result))
    return rows


def comparable(output: str, program: str) -> dict[str, Cases]:
    rows = parse(output)
    for programs, start, kept in LEFT_OUT:
        for name, cases in rows.items():
            if re.fullmatch(programs, program) and re.match(start, name):
                rows[name] = [(operands, kept(operands, result)) for operands, result in cases]
    return rows


def _checksum(texts, length):
    return base64.b64encode(hashlib.sha256("\n".join(texts).encode()).digest()).decode()[:length]


def _grid(results):
    """Checksums of the lines and columns of a square of results. A wrong one is where two wrong checksums cross."""
    side = math.isqrt(len(results) - 1) + 1
    lines = [_checksum(results[start : start + side], 1) for start in range(0, len(results), side)]
    return "".join(lines), "".join(_checksum(results[column::side], 1) for column in range(side))


def shorten(name: str, cases: Cases) -> str:
    """A checksum of the operands, and then `=` and the results, or `#` and their checksums."""
    operands, results = zip(*cases, strict=True)
    text = "|".join(results)
    if " ~" in name or (len(text) <= LONGEST_IN_FULL and text.count("|") == len(results) - 1):
        return f"{_checksum(operands, 4)} = {text}"
    return f"{_checksum(operands, 4)} # {_checksum(results, 10)} {' '.join(_grid(results))}"


def read(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The facts of a recording, and its rows."""
    head, _, body = path.read_text().partition("\n\n")
    facts = dict(line.split(": ", 1) for line in head.splitlines())
    return facts, dict(line.split("\t", 1) for line in body.splitlines())


def _near(ours, theirs, kind, bounds):
    digits, code = FORMATS[kind]
    x, y = (struct.unpack(code, bytes.fromhex(bits).ljust(struct.calcsize(code), b"\0"))[0] for bits in (ours, theirs))
    if math.isnan(x) or math.isnan(y):
        return math.isnan(x) and math.isnan(y)
    if x == y:
        return ours == theirs
    sign = 1 << (4 * digits - 1)
    steps = [sign - number if number & sign else number for number in (int(ours, 16), int(theirs, 16))]
    return abs(steps[0] - steps[1]) <= bounds.get("ulp", 0) or abs(x - y) <= bounds.get("abs", 0)


def _agree(name, ours, theirs):
    if ours == theirs or " ~" not in name or len(ours) != len(theirs):
        return ours == theirs
    kind, *limits = name.rpartition(" ~")[2].split(",")
    bounds, digits = {limit[-3:]: float(limit[:-3]) for limit in limits}, FORMATS[kind][0]
    parts = [re.findall(rf"\w{{{digits}}}", text) for text in (ours, theirs)]
    return bool(parts[0]) and all(_near(*pair, kind, bounds) for pair in zip(*parts, strict=True))


def differences(name: str, cases: Cases, recorded: str) -> list[str]:
    mine = shorten(name, cases)
    if mine == recorded:
        return []
    operands, form, kept = recorded.split(" ", 2)
    if not mine.startswith(operands):
        return ["the operands are not those that were recorded"]
    if form == "=":
        pairs = zip(cases, kept.split("|"), strict=True)
        return [f"{case} -> {ours}, not {theirs}" for (case, ours), theirs in pairs if not _agree(name, ours, theirs)]
    (lines, columns), (_, their_lines, their_columns) = _grid([result for _, result in cases]), kept.split()
    suspects = [
        f"{case} -> {result} (suspect)"
        for index, (case, result) in enumerate(cases)
        for line, column in [divmod(index, len(columns))]
        if lines[line] != their_lines[line] and columns[column] != their_columns[column]
    ]
    return suspects or ["a result differs"]


def compare(output: str, recorded: dict[str, str], program: str = "") -> list[str]:
    """A line for each row that is not NVIDIA's."""
    rows = comparable(output, program)
    report = [f"{name}: printed by one side only" for name in sorted(rows.keys() ^ recorded.keys())]
    for name, cases in rows.items():
        if name in recorded and (found := differences(name, cases, recorded[name])):
            report.append(f"{name}: {'; '.join(found[:4])}" + (f"; {len(found) - 4} more" if found[4:] else ""))
    return report
