"""Half, bfloat16 and the 8-bit floats on the host. It is plain C++ too."""

import _fp8
import _narrow
from _numbers import Program

program = Program("// test: full", on_host=True)
for name in _narrow.TYPES:
    _narrow.conversions(program, name)
    _narrow.arithmetic(program, name)
_fp8.rows(program)
program.print()
