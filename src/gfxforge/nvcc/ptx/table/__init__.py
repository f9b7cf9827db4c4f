"""The instructions, in the notation of `rows.py`. The first row that fits the modifiers and the operands wins."""

from .floats import APPROXIMATE, COMPARISON, CONVERSION, FLOAT
from .integers import INTEGER, LOGIC, VIDEO
from .memory import HINT, MEMORY
from .threads import BARRIER, COUNTED_BARRIER, MATRIX, WARP

FAMILIES = {
    "integer": INTEGER,
    "logic": LOGIC,
    "video": VIDEO,
    "float": FLOAT,
    "approximate": APPROXIMATE,
    "comparison": COMPARISON,
    "conversion": CONVERSION,
    "memory": MEMORY + HINT,
    "warp": WARP,
    "barrier": BARRIER + COUNTED_BARRIER,
    "matrix": MATRIX,
}

# Each with its width.
SPECIAL_REGISTERS = {
    **{
        f"%{name}.{axis}": (32, f"u32(::{variable}.{axis})")
        for name, variable in {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}.items()
        for axis in "xyz"
    },
    "%laneid": (32, "lane()"),
    "%warpid": (32, "warp_in_block()"),
    "%nwarpid": (32, "64u"),
    "%smid": (32, "processor()"),
    "%nsmid": (32, "processors"),
    "%lanemask_eq": (32, "(1u << lane())"),
    "%lanemask_lt": (32, "lanes_below()"),
    "%lanemask_le": (32, "lanes_up_to()"),
    "%lanemask_gt": (32, "~lanes_up_to()"),
    "%lanemask_ge": (32, "~lanes_below()"),
    "%clock": (32, "u32(cycles())"),
    "%clock_hi": (32, "u32(cycles() >> 32)"),
    "%clock64": (64, "cycles()"),
    "%globaltimer": (64, "nanoseconds()"),
    "%globaltimer_lo": (32, "u32(nanoseconds())"),
    "%globaltimer_hi": (32, "u32(nanoseconds() >> 32)"),
    "%dynamic_smem_size": (32, "dynamic_shared_bytes()"),
}
