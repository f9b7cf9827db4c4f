"""Running uv, with this user's proxy and certificates and nothing else of theirs."""

import atexit
import functools
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from gfxforge.conda import clients, tools
from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.core.paths import cache_tree, user_path
from gfxforge.core.scratch import scratch_folder
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import redact

_KEPT = (
    "UV_HTTP_TIMEOUT",
    "UV_HTTP_RETRIES",
    "UV_KEYRING_PROVIDER",
    "UV_LINK_MODE",
    "UV_NO_GITHUB_FAST_PATH",
)


class UvError(GfxforgeError):
    """uv failed; the message is its own."""


def cache(*, private: bool) -> Path:
    """A private one is this user's alone, and goes when the command ends."""
    if private:
        return _private_cache()
    return user_path(chosen, "UV_CACHE_DIR") if (chosen := os.environ.get("UV_CACHE_DIR")) else cache_tree("uv")


@functools.cache
def _private_cache() -> Path:
    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(scratch_folder())


def run(arguments: Sequence[str | Path], cwd: Path, **variables: str) -> None:
    """Runs `uv pip`. `arguments` say where it may look."""
    inherited = {key: value for key, value in process.environment().items() if not key.startswith("UV_")}
    env = inherited | {"UV_CACHE_DIR": str(cache(private=False)), "GIT_TERMINAL_PROMPT": "0"}
    env |= {key: os.environ[key] for key in _KEPT if key in os.environ}
    env |= clients.client_environment() | NetworkSettings().pip.uv_environment() | variables
    options = ["--no-config", "--no-python-downloads", "--no-sources", "--quiet", "--color", "never"]
    result = process.run([tools.program("uv", "uv 0.12.*"), "pip", *arguments, *options], env=env, cwd=cwd)
    if not result.ok:
        cause = redact(result.stderr.strip())
        raise disk_full(cause, cwd) or UvError(cause)
