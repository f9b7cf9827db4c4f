"""rattler's network client, index reader and cache, with this user's settings."""

import base64
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from gfxforge.core.paths import cache_tree, user_caches, user_path
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import VARIABLE, split_login, without_login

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


def address(url: str) -> str:
    """What rattler is told of a channel's URL. It writes that into its cache, so there is no secret in it."""
    return VARIABLE.sub(r"\1", without_login(url))


def _secrets_for(urls: Iterable[str]) -> list[Any]:
    """Middleware that puts back into each request what `address` took out."""
    from rattler.networking import AddHeadersMiddleware, MirrorMiddleware

    split = {address(url): split_login(url) for url in urls}
    mirrors = {f"{known}/": [f"{bare}/"] for known, (bare, _) in split.items() if known != bare}
    logins = [(urlsplit(bare), login) for bare, login in split.values() if login]

    def headers(host: str, path: str) -> dict[str, str] | None:
        for parts, login in logins:
            if host.strip("[]") == parts.hostname and unquote(path).startswith(f"{unquote(parts.path)}/"):
                return {"Authorization": f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"}
        return None

    return [*([MirrorMiddleware(mirrors)] if mirrors else []), *([AddHeadersMiddleware(headers)] if logins else [])]


def client(urls: Iterable[str] = ()) -> "rattler.Client":
    """`urls` are the channels that it will be asked for by their `address`."""
    import rattler
    from rattler.exceptions import AuthenticationStorageError
    from rattler.networking import AuthenticationMiddleware, GCSMiddleware, OciMiddleware, RetryMiddleware, S3Middleware

    first = [RetryMiddleware(RETRIES), *_secrets_for(urls)]
    # rattler takes certificates from the C library's environment alone, as it makes a client. os.environ is a copy.
    variables = NetworkSettings().variables()
    for name, value in variables.items():
        os.putenv(name, value)
    try:
        return rattler.Client([*first, AuthenticationMiddleware(), OciMiddleware(), GCSMiddleware(), S3Middleware()])
    except AuthenticationStorageError:  # ~/.rattler cannot be read. Logins in a URL still work.
        return rattler.Client(first)
    finally:
        for name in variables:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


def gateway(urls: Iterable[str] = ()) -> "rattler.Gateway":
    import rattler

    return rattler.Gateway(cache_dir=rattler_cache() / "repodata", client=client(urls))
