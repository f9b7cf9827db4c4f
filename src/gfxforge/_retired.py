"""Released functions that gfxforge itself has no more use for. `_moved.py` gives them their old paths."""

import os

from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.net.settings import NetworkSettings


def channel_url(name: str = CONDA_FORGE) -> str:
    return NetworkSettings().channel_url(name)


def adopt() -> None:
    """Puts conda's proxies and certificates into this process's environment."""
    os.environ.update(NetworkSettings().variables())
