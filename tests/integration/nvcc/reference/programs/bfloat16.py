"""Conversions, arithmetic and operators of bfloat16 and its pair."""

import _narrow
from _numbers import Program

program = Program("// test: full")
_narrow.conversions(program, "bfloat16")
_narrow.arithmetic(program, "bfloat16")
program.print()
