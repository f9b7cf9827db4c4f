"""Multiplies with rocBLAS in each type and transposition, and prints how many products were exact.

The inputs are small integers. rocBLAS picks its kernel by the size, so there are two.
"""

import ctypes
import itertools

import numpy as np

hip, rocblas = ctypes.CDLL("libamdhip64.so.7"), ctypes.CDLL("librocblas.so.5")
# rocblas_datatype and NumPy's type of the inputs, then of the sums. A bf16 is the high half of an f32.
TYPES = {
    "f16": (150, np.float16, 151, np.float32),
    "bf16": (168, np.float32, 151, np.float32),
    "f32": (151, np.float32, 151, np.float32),
    "f64": (152, np.float64, 152, np.float64),
    "i8": (160, np.int8, 162, np.int32),
}
SHAPES = [(67, 45, 131), (256, 256, 128)]
PLAIN, TO_DEVICE, TO_HOST = 111, 1, 2


def on_device(array):
    pointer, size = ctypes.c_void_p(), ctypes.c_size_t(array.nbytes)
    assert hip.hipMalloc(ctypes.byref(pointer), size) == 0
    assert hip.hipMemcpy(pointer, array.tobytes("F"), size, TO_DEVICE) == 0
    return pointer


def is_exact(handle, name, shape, transposed):
    code, dtype, sum_code, sum_dtype = TYPES[name]
    m, n, k = shape
    a, b = (np.random.default_rng(size).integers(-4, 5, size) for size in ((m, k), (k, n)))
    operands = []
    for matrix, flipped in zip((a, b), transposed, strict=True):
        stored = (matrix.T if flipped else matrix).astype(dtype)
        stored = (stored.view(np.uint32) >> 16).astype(np.uint16) if name == "bf16" else stored
        operands += [on_device(stored), code, len(stored)]
    result = np.ones((m, n), sum_dtype, order="F")
    sums = [on_device(result), sum_code, m]
    alpha, beta = (sum_dtype(factor).tobytes() for factor in (2, 3))
    operations = (PLAIN + flipped for flipped in transposed)
    status = rocblas.rocblas_gemm_ex(
        handle, *operations, m, n, k, alpha, *operands, beta, *sums, *sums, sum_code, 0, 0, 0
    )
    hip.hipMemcpy(ctypes.c_void_p(result.ctypes.data), sums[0], ctypes.c_size_t(result.nbytes), TO_HOST)
    return status == 0 and np.array_equal(result, 2 * a @ b + 3)


handle = ctypes.c_void_p()
assert rocblas.rocblas_create_handle(ctypes.byref(handle)) == 0
for name in TYPES:
    cases = itertools.product(SHAPES, itertools.product((0, 1), repeat=2))
    print(name, sum(is_exact(handle, name, *case) for case in cases), flush=True)
