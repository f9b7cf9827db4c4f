"""Settings for all tests, and `--all` for those that `pixi run test` leaves to `pixi run test-all`."""

import os

# conda-forge's micromamba trusts its own bundle alone, which lacks a site's private CA.
if bundle := os.environ.get("SSL_CERT_FILE"):
    os.environ.setdefault("MAMBA_SSL_VERIFY", bundle)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `full`")
    parser.addoption("--instrumented", action="store_true", help="run HIP programs on an emulator with ASan and UBSan")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]
