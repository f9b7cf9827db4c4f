"""The 8-bit floats."""

import _fp8
from _numbers import Program

program = Program("// test: full")
_fp8.rows(program)
program.print()
