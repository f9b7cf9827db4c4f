"""CuPy's own kernels, and ROCm's libraries through it, against NumPy and SciPy."""

import numpy as np
import pytest
from images import assert_same, cupy
from scipy import stats


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def check(function, *arrays, tolerance=1e-5):
    """`function` takes the module, NumPy or CuPy, and then the arrays."""
    # Adding 0 is a kernel of CuPy's own, whose launch is counted where a library's is not.
    assert_same(function(cupy, *map(cupy.asarray, arrays)) + 0, function(np, *arrays), tolerance)


def test_elementwise():
    check(lambda xp, a, b: xp.tanh(a) * b, normal(37, 129), normal(129))


@pytest.mark.parametrize("length", [31, 33, 63, 65, 4099])
@pytest.mark.parametrize("name", ["sum", "argmax", "cumsum", "sort"])
def test_across_lanes(name, length):
    check(lambda xp, values: getattr(xp, name)(values), normal(length))


def test_reducing_an_axis():
    check(lambda xp, values: values.sum(axis=1), normal(5, 131, 7))


def test_a_raw_kernel_shuffles_over_the_whole_wavefront():
    source = """extern "C" __global__ void totals(const int *values, int *sums) {
        int sum = values[threadIdx.x];
        for (int step = warpSize / 2; step; step /= 2)
    #ifdef __HIP_DEVICE_COMPILE__
            sum += __shfl_xor(sum, step);
    #else
            sum += __shfl_xor_sync(~0u, sum, step);
    #endif
        sums[threadIdx.x] = sum;
    }"""
    lanes = cupy.cuda.runtime.getDeviceProperties(0)["warpSize"]
    values = np.arange(256, dtype=np.int32) ** 2
    sums = cupy.empty(256, np.int32)
    cupy.RawKernel(source, "totals")((1,), (256,), (cupy.asarray(values), sums))
    assert_same(sums, values.reshape(-1, lanes).sum(axis=1).repeat(lanes))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float16", 2e-3), ("float32", 1e-5), ("float64", 1e-13), ("complex64", 1e-5)]
)
@pytest.mark.parametrize("batch", [(), (3,)], ids=["single", "batched"])
def test_product(batch, dtype, tolerance):
    a, b = normal(*batch, 67, 131, dtype=dtype), normal(*batch, 131, 45, dtype=dtype)
    if dtype == "complex64":
        a, b = a + 1j * a[..., ::-1], b - 2j * b[..., ::-1]
    check(lambda xp, a, b: a @ b, a, b, tolerance=tolerance)


@pytest.mark.slow
def test_solving():
    check(lambda xp, a, b: xp.linalg.solve(a, b), normal(35, 35, dtype=float), normal(35, 3, dtype=float))


@pytest.mark.slow
def test_a_sparse_product():
    from cupyx.scipy import sparse

    dense, vector = normal(70, 90), normal(90)
    dense[dense < 1] = 0
    rows, columns = dense.nonzero()
    parts = (dense[rows, columns], columns.astype(np.int32), np.searchsorted(rows, range(71)).astype(np.int32))
    assert_same(
        sparse.csr_matrix(tuple(map(cupy.asarray, parts)), dense.shape) @ cupy.asarray(vector) + 0, dense @ vector
    )


@pytest.mark.parametrize("shape", [(256,), (67,), pytest.param((12, 35, 9), marks=pytest.mark.slow)], ids=str)
def test_fft(shape):
    check(lambda xp, signal: xp.fft.fftn(signal), normal(*shape, dtype=np.complex64))


def test_its_own_generator():
    assert stats.kstest((cupy.random.default_rng(1).random(20_000) + 0).get(), "uniform").pvalue > 1e-6


def test_random_numbers():
    # Seeding rocRAND's generators is most of the time in the emulator, so there are only two.
    first, again = cupy.random.RandomState(1), cupy.random.RandomState(1)
    uniform, repeated = ((generator.random_sample(20_000) + 0).get() for generator in (first, again))
    assert np.array_equal(uniform, repeated)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-6
    assert stats.kstest(first.standard_normal(20_000).get(), "norm").pvalue > 1e-6
