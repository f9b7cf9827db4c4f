"""`--all`, for the tests that `pixi run test` leaves to `pixi run test-all`."""


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `full`")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]
