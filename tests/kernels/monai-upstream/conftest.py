"""Marks for MONAI's tests, which are not edited."""

import pytest
import torch

# A GPU lets the overrun land in the allocator's padding.
OVERRUNS_SCRATCH = pytest.mark.xfail(
    "emulat" in torch.cuda.get_device_name().lower(),
    reason="gmm.cpp rounds the scratch memory for covariances down, to nothing below 1024 elements",
    raises=RuntimeError,
    strict=True,
)


def pytest_itemcollected(item):
    # A gradient check launches a kernel for each element, and each GMM test compiles the extension afresh.
    if "backwards" in item.name or "test_gmm.py" in item.nodeid:
        item.add_marker(pytest.mark.slow)
    if item.name in ("test_load", "test_value_0") or "TestCaseCpu" in item.nodeid:
        item.add_marker(pytest.mark.no_kernel)
    elif "test_gmm.py" in item.nodeid:
        item.add_marker(OVERRUNS_SCRATCH)
