"""What a CUDA file has on the host: the types' layout, the constants, DPX, complex numbers and mathematics."""

from itertools import product

import _anywhere
from _numbers import DOUBLE, FLOAT, INT, Program, between

CONSTANTS = """
ZERO_F ONE_F SQRT_HALF_F SQRT_HALF_HI_F SQRT_HALF_LO_F SQRT_TWO_F THIRD_F PIO4_F PIO2_F 3PIO4_F 2_OVER_PI_F
SQRT_2_OVER_PI_F PI_F L2E_F L2T_F LG2_F LGE_F LN2_F LNT_F LNPI_F TWO_TO_M126_F TWO_TO_126_F NORM_HUGE_F TWO_TO_23_F
TWO_TO_24_F TWO_TO_31_F TWO_TO_32_F REMQUO_BITS_F REMQUO_MASK_F TRIG_PLOSS_F ZERO ONE SQRT_TWO SQRT_HALF SQRT_HALF_HI
SQRT_HALF_LO THIRD TWOTHIRD PIO4 PIO4_HI PIO4_LO PIO2 PIO2_HI PIO2_LO 3PIO4 2_OVER_PI PI PI_HI PI_LO SQRT_2PI
SQRT_2PI_HI SQRT_2PI_LO SQRT_PIO2 SQRT_PIO2_HI SQRT_PIO2_LO SQRT_2OPI L2E L2E_HI L2E_LO L2T LG2 LG2_HI LG2_LO LGE
LGE_HI LGE_LO LN2 LN2_HI LN2_LO LNT LNT_HI LNT_LO LNPI LN2_X_1024 LN2_X_1025 LN2_X_1075 LG2_X_1024 LG2_X_1075
TWO_TO_23 TWO_TO_52 TWO_TO_53 TWO_TO_54 TWO_TO_M54 TWO_TO_M1022 TRIG_PLOSS DBL2INT_CVT
"""
NARROW_CONSTANTS = ("INF", "NAN", "MIN_DENORM", "MAX_NORMAL", "NEG_ZERO", "ZERO", "ONE")
SCALARS = (
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "longlong",
    "ulonglong",
    "float",
    "double",
)
OTHERS = ("dim3", "__half", "__half2", "__nv_bfloat16", "__nv_bfloat162", "__nv_fp8_e4m3", "__nv_fp8x4_e5m2")

program = Program("#include <cuComplex.h>\n#include <math_constants.h>", on_host=True)
row = program.row

ALL = [f"CUDART_{name}" for name in CONSTANTS.split()]
ALL += [f"float(CUDART_{name}_{kind})" for name, kind in product(NARROW_CONSTANTS, ("FP16", "BF16"))]
for start in range(0, len(ALL), 8):
    some = [f"double({name})" for name in ALL[start : start + 8]]
    before = f"double all[] = {{{', '.join(some)}}};"
    row(f"all[a % {len(some)}]", ("int", "counting<0, 7>()"), before=before, any_nan=True, draws=0)

for name in (*(f"{scalar}{count}" for scalar, count in product(SCALARS, "1234")), *OTHERS):
    row(f"sizeof({name}) << 8 | alignof({name})", INT, edges=1, draws=0)
row("std::is_same<decltype(char2::x), signed char>::value", INT, edges=1, draws=0)
_anywhere.rows(program)
for name, x in product(("rsqrt", "rcbrt", "sinpi", "cospi", "normcdf"), (FLOAT, DOUBLE)):
    row(f"{name}(a)", between(x[0], -4, 4), returns=x[0], within=f"{x[1]},8ulp", draws=16)
for f, x in (("f", FLOAT), ("", DOUBLE)):
    before = f"auto p = make_cu{x[0].title()}Complex(a, b), q = make_cu{x[0].title()}Complex(c, d);"
    for call in ("cuCabs{}(p)", "cuConj{}(p)", *(f"cuC{name}{{}}(p, q)" for name in ("add", "sub", "mul", "div"))):
        row(call.format(f), x, x, x, x, before=before, any_nan=True)
    row(f"cuCfma{f}(p, q, p)", x, x, x, x, before=before, any_nan=True)
program.print()
