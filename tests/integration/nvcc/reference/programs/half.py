"""Conversions, arithmetic and operators of half and its pair."""

import _narrow
from _numbers import Program

program = Program()
_narrow.conversions(program, "half")
_narrow.arithmetic(program, "half")
program.print()
