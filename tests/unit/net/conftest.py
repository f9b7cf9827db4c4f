import os

import pytest

from gfxforge.net import download


@pytest.fixture(autouse=True)
def _no_settings(tmp_path, monkeypatch):
    """A user with no pip, uv or proxy settings, and an empty cache."""
    for name in [*os.environ]:
        if name.startswith(("PIP_", "UV_", "XDG_", "NETRC")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The back-off's pauses, which are noted and not taken."""
    noted = []
    monkeypatch.setattr(download, "sleep", noted.append)
    return noted
