"""rattler's network client, index reader and cache, with this user's settings."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gfxforge.core.paths import cache_tree, user_caches, user_path
from gfxforge.net.settings import NetworkSettings

if TYPE_CHECKING:
    import rattler

RETRIES = 4


def rattler_cache() -> Path:
    """Repodata and unpacked packages. They are shared with pixi and rattler-build, unless GFXFORGE_CACHE is set."""
    if chosen := os.environ.get("RATTLER_CACHE_DIR"):
        return user_path(chosen, "RATTLER_CACHE_DIR")
    if os.environ.get("GFXFORGE_CACHE"):
        return cache_tree("rattler")
    return user_caches() / "rattler/cache"


def client_environment() -> dict[str, str]:
    """The variables that give rattler-build and uv this user's cache, proxy and certificates."""
    return {"RATTLER_CACHE_DIR": str(rattler_cache())} | usable_home() | NetworkSettings().variables()


def usable_home() -> dict[str, str]:
    """rattler-build does without a home that is not there, and fails on one that it cannot enter."""
    return {} if os.access(os.environ.get("HOME") or "/", os.X_OK) else {"HOME": "/nonexistent"}


def client() -> "rattler.Client":
    import rattler
    from rattler.exceptions import AuthenticationStorageError
    from rattler.networking import RetryMiddleware

    # rattler takes certificates from the C library's environment alone, as it makes a client. os.environ is a copy.
    variables = NetworkSettings().variables()
    for name, value in variables.items():
        os.putenv(name, value)
    try:
        return rattler.Client.default_client(max_retries=RETRIES)
    except AuthenticationStorageError:  # ~/.rattler cannot be read. Logins in a URL still work.
        return rattler.Client([RetryMiddleware(RETRIES)])
    finally:
        for name in variables:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


def gateway() -> "rattler.Gateway":
    import rattler

    return rattler.Gateway(cache_dir=rattler_cache() / "repodata", client=client())
