"""CUDA's `float3` and its like have no arithmetic, so projects write their own. HIP's would clash with it, or win."""

import re
from pathlib import Path

_HEADER = "include/hip/amd_detail/amd_hip_vector_types.h"
_ARITHMETIC = r"\boperator\s*[-+*/]=?\s*\("
_VECTOR = r"\b(?:u?(?:char|short|int|long|longlong)[1-4]|(?:float|double)[1-4]|cu(?:Float|Double)?Complex)\b"
# With two operands, it is no member of a class of the project's.
_OWN_OPERATOR = re.compile(rf"{_ARITHMETIC}(?=[^()]{{0,200}},)[^()]{{0,200}}{_VECTOR}")
# From the end of the declaration before, to the brace that closes a body which has no other.
_HIPS_OPERATOR = re.compile(rf"(?<=[}};])\n(?:\{{\}}|[^{{}};#])*?{_ARITHMETIC}[^{{]*\{{(?:\{{\w*\}}|[^{{}}])*\}}")


def has_own_arithmetic(code: str) -> bool:
    return bool(_OWN_OPERATOR.search(code))


def without_arithmetic(rocm_home: Path) -> str:
    """HIP's header for these types, less those operators. Its include guard then keeps the whole one out."""
    return _HIPS_OPERATOR.sub("", (rocm_home / _HEADER).read_text())
