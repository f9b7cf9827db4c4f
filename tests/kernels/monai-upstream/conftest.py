"""Marks for MONAI's tests, which are not edited."""

import pytest


def pytest_itemcollected(item):
    # A gradient check launches a kernel for each element, and each GMM test compiles the extension afresh.
    if "backwards" in item.name or "test_gmm.py" in item.nodeid:
        item.add_marker(pytest.mark.slow)
    if item.name == "test_load":
        item.add_marker(pytest.mark.no_kernel)
