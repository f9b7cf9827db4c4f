"""The `torch/__init__.py` of a stand-in for a vendor's wheel. It finds its card and multiplies as PyTorch does."""

import re
from ctypes import CDLL, RTLD_GLOBAL, byref, c_float, c_int, c_size_t, c_void_p, create_string_buffer
from pathlib import Path
from types import SimpleNamespace

from torch import version  # noqa: F401

__version__ = "2.13.0+rocm"


def _load(name):
    (path,) = Path(__file__).parents[1].glob(f"*/lib/lib{name}.so*")
    return CDLL(path, RTLD_GLOBAL)


try:
    _, _hip, _blas = map(_load, ("amd_comgr", "amdhip64", "rocblas"))
except OSError:  # the stand-in for the vendor's HSA library has only hsa_init
    _hip = _blas = None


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
    synchronize=lambda: _hip.hipDeviceSynchronize(),
)


def product(card, left, right):
    """Of two matrices of 2 by 2, by rows."""
    host, device, handle, size = (c_float * 12)(*left, *right), c_void_p(), c_void_p(), c_size_t(48)
    assert _hip.hipSetDevice(card) == _hip.hipMalloc(byref(device), size) == _hip.hipMemcpy(device, host, size, 1) == 0
    first, second, result = (c_void_p(device.value + 16 * place) for place in range(3))
    one, zero, plain = byref(c_float(1)), byref(c_float(0)), 111
    assert _blas.rocblas_create_handle(byref(handle)) == 0
    assert _blas.rocblas_sgemm(handle, plain, plain, 2, 2, 2, one, second, 2, first, 2, zero, result, 2) == 0
    assert _hip.hipMemcpy(host, device, size, 2) == 0
    return host[8:]
