"""The `torch/__init__.py` of a stand-in for a vendor's wheel. It finds its cards and calls ROCm as PyTorch does."""

import os
import re
from ctypes import (
    CDLL,
    RTLD_GLOBAL,
    Structure,
    byref,
    c_char,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_void_p,
    create_string_buffer,
    sizeof,
)
from pathlib import Path
from types import SimpleNamespace

from torch import version  # noqa: F401

__version__ = "2.13.0+rocm"
# Debian removes them, and a vendor does not.
os.environ["MIOPEN_DEBUG_GCN_ASM_KERNELS"] = "0"
_ONE, _ZERO = byref(c_float(1)), byref(c_float(0))


def _load(name):
    return CDLL(max(Path(__file__).parents[1].glob(f"*/lib/lib{name}.so*")), RTLD_GLOBAL)


try:
    _, _hip, _ = map(_load, ("amd_comgr", "amdhip64", "hiprtc"))
    _blas, _lt, _miopen, _rccl = map(_load, ("rocblas", "hipblaslt", "MIOpen", "rccl"))
except OSError:  # the stand-in for the vendor's HSA library has only hsa_init
    _hip = None


def _count():
    count = c_int()
    return count.value if _hip and _hip.hipGetDeviceCount(byref(count)) == 0 else 0


def _properties(card):
    found = create_string_buffer(8192)
    assert _hip.hipGetDevicePropertiesR0600(found, card) == 0
    return SimpleNamespace(name=found.value.decode(), gcnArchName=re.search(rb"gfx[\w:+-]+", found[256:])[0].decode())


cuda = SimpleNamespace(
    is_available=lambda: _count() > 0,
    device_count=_count,
    get_device_properties=_properties,
    set_device=lambda card: _call(_hip.hipSetDevice, card),
    synchronize=lambda: _hip.hipDeviceSynchronize(),
)


def _call(function, *arguments):
    assert (status := function(*arguments)) == 0, f"{function.__name__} returned {status}"


def _made(function, *arguments):
    _call(function, byref(handle := c_void_p()), *arguments)
    return handle


def _to_card(values):
    host = (c_float * len(values))(*values)
    device = _made(_hip.hipMalloc, c_size_t(sizeof(host)))
    _call(_hip.hipMemcpy, device, host, c_size_t(sizeof(host)), 1)
    return device


def _to_host(device, count):
    host = (c_float * count)()
    _call(_hip.hipMemcpy, host, device, c_size_t(sizeof(host)), 2)
    return host[:]


def _described(*shape):
    descriptor, of_floats = _made(_miopen.miopenCreateTensorDescriptor), 1
    _call(_miopen.miopenSet4dTensorDescriptor, descriptor, of_floats, *shape)
    return descriptor


def product(left, right):
    """Of two matrices of 2 by 2, by rows."""
    handle, result, plain = _made(_blas.rocblas_create_handle), _to_card([0] * 4), 111
    _call(
        _blas.rocblas_sgemm,
        handle,
        plain,
        plain,
        2,
        2,
        2,
        _ONE,
        _to_card(right),
        2,
        _to_card(left),
        2,
        _ZERO,
        result,
        2,
    )
    return _to_host(result, 4)


def linear(rows, weights, bias):
    """As nn.Linear does it on an Instinct card: by hipBLASLt's first choice of kernel, which adds the bias too."""
    outputs, inputs = len(bias), len(weights) // len(bias)
    count, of_floats, in_floats = len(rows) // inputs, 0, 2

    def layout(height, width):
        return _made(_lt.hipblasLtMatrixLayoutCreate, of_floats, c_int64(height), c_int64(width), c_int64(height))

    handle, how = _made(_lt.hipblasLtCreate), _made(_lt.hipblasLtMatmulDescCreate, in_floats, of_floats)
    # The weights are transposed, and the last step is the bias.
    for attribute, value in ((0, c_int(112)), (2, c_int(4)), (3, _to_card(bias))):
        _call(_lt.hipblasLtMatmulDescSetAttribute, how, attribute, byref(value), c_size_t(sizeof(value)))
    w, x = (_to_card(weights), layout(inputs, outputs)), (_to_card(rows), layout(inputs, count))
    y = _to_card([0] * count * outputs), layout(outputs, count)
    wishes, kernel, found = _made(_lt.hipblasLtMatmulPreferenceCreate), create_string_buffer(256), c_int()
    _call(_lt.hipblasLtMatmulAlgoGetHeuristic, handle, how, w[1], x[1], y[1], y[1], wishes, 1, kernel, byref(found))
    assert found.value == 1
    _call(_lt.hipblasLtMatmul, handle, how, _ONE, *w, *x, _ZERO, *y, *y, kernel, None, c_size_t(0), None)
    return _to_host(y[0], count * outputs)


class _Found(Structure):
    _fields_ = (("algorithm", c_int), ("time", c_float), ("bytes", c_size_t))


def convolution(image, weights, channels, side):
    """Of one square image by filters of 3 by 3, with no padding, by the kernel that MIOpen's search finds fastest."""
    filters = len(weights) // (channels * 9)
    handle, how = _made(_miopen.miopenCreate), _made(_miopen.miopenCreateConvolutionDescriptor)
    _call(_miopen.miopenInitConvolutionDescriptor, how, 0, 0, 0, 1, 1, 1, 1)
    count, size, found = filters * (side - 2) ** 2, c_size_t(), _Found()
    x = _described(1, channels, side, side), _to_card(image)
    w = _described(filters, channels, 3, 3), _to_card(weights)
    y = _described(1, filters, side - 2, side - 2), _to_card([0] * count)
    _call(_miopen.miopenConvolutionForwardGetWorkSpaceSize, handle, w[0], x[0], how, y[0], byref(size))
    room = _made(_hip.hipMalloc, size), size
    _call(
        _miopen.miopenFindConvolutionForwardAlgorithm,
        handle,
        *x,
        *w,
        how,
        *y,
        1,
        byref(c_int()),
        byref(found),
        *room,
        False,
    )
    _call(_hip.hipMemset, y[1], 0, c_size_t(4 * count))  # the search has written it
    _call(_miopen.miopenConvolutionForward, handle, _ONE, *x, *w, how, found.algorithm, _ZERO, *y, *room)
    return _to_host(y[1], count)


def batch_norm(images, shape, scales, shifts, epsilon):
    """As in training, with the statistics of each channel."""
    handle, spatial, result = _made(_miopen.miopenCreate), 1, _to_card([0] * len(images))
    tensors = _described(*shape), _to_card(images), _described(*shape), result
    weights = _described(1, shape[1], 1, 1), _to_card(scales), _to_card(shifts)
    statistics = c_double(1), None, None, c_double(epsilon), None, None
    _call(
        _miopen.miopenBatchNormalizationForwardTraining, handle, spatial, _ONE, _ZERO, *tensors, *weights, *statistics
    )
    return _to_host(result, len(images))


class _Meeting(Structure):
    _fields_ = (("bytes", c_char * 128),)


def meeting():
    """What the ranks of `all_reduce` must be told."""
    _call(_rccl.ncclGetUniqueId, byref(made := _Meeting()))
    return bytes(made)


def all_reduce(values, rank, ranks, where):
    """The sum, with this process on the card of its rank's number."""
    cuda.set_device(rank)
    communicator = _made(_rccl.ncclCommInitRank, ranks, _Meeting.from_buffer_copy(where), rank)
    device, of_floats, add = _to_card(values), 7, 0
    _call(_rccl.ncclAllReduce, device, device, c_size_t(len(values)), of_floats, add, communicator, None)
    total = _to_host(device, len(values))
    _call(_rccl.ncclCommDestroy, communicator)
    return total
