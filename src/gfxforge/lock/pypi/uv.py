"""Running uv, with this user's index settings and nothing else of theirs."""

import os
from collections.abc import Sequence
from pathlib import Path

from gfxforge.conda import clients, tools
from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.core.paths import cache_tree
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import redact

_KEPT = (
    "UV_CACHE_DIR",
    "UV_HTTP_TIMEOUT",
    "UV_HTTP_RETRIES",
    "UV_KEYRING_PROVIDER",
    "UV_LINK_MODE",
    "UV_NO_GITHUB_FAST_PATH",
)


class UvError(GfxforgeError):
    """uv failed; the message is its own."""


def run(arguments: Sequence[str | Path], cwd: Path, locations: PypiLocations | None, **variables: str) -> None:
    """Runs `uv pip`. Without `locations` it is given no index at all."""
    settings = NetworkSettings().pip
    inherited = {key: value for key, value in process.environment().items() if not key.startswith("UV_")}
    env = inherited | {"UV_CACHE_DIR": str(cache_tree("uv")), "GIT_TERMINAL_PROMPT": "0"}
    env |= {key: os.environ[key] for key in _KEPT if key in os.environ}
    env |= clients.client_environment() | settings.uv_environment() | variables
    # Index URLs go by the environment, because a command line would show their passwords.
    if locations and locations.index_urls:
        env["UV_EXTRA_INDEX_URL"] = " ".join([*locations.index_urls, *settings.extra_index_urls])
    if locations and locations.main_index:
        env["UV_DEFAULT_INDEX"] = locations.main_index
    if locations and locations.find_links:
        env["UV_FIND_LINKS"] = ",".join([*locations.find_links, *settings.find_links])
    if not locations:
        env.pop("UV_FIND_LINKS", None)
    options = ["--no-config", "--no-python-downloads", "--no-sources", "--quiet", "--color", "never"]
    options += ["--no-index"] if settings.no_index or not locations else []
    result = process.run([tools.program("uv", "uv 0.12.*"), "pip", *arguments, *options], env=env, cwd=cwd)
    if not result.ok:
        cause = redact(result.stderr.strip())
        raise disk_full(cause, cwd) or UvError(cause)
