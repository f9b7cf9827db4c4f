"""The one place that downloads. Proxies, private CAs and .netrc are taken from the environment."""

import hashlib
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import httpx

from gfxforge.errors import GfxforgeError
from gfxforge.files import replacing, sha256_of
from gfxforge.progress import log

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 0.5
TIMEOUT_SECONDS = 60.0

T = TypeVar("T")


class UnreachableError(GfxforgeError):
    """The server gave no usable answer."""


class HashMismatchError(GfxforgeError):
    def __init__(self, what: str, expected: str, actual: str) -> None:
        super().__init__(
            f"hash mismatch for {what}: expected sha256 {expected}, got {actual}.",
            "The file was changed or damaged on its way, and was not kept. Check the mirror and the pinned hash.",
        )


def redact(text: str) -> str:
    """`text` without the passwords, conda tokens and query strings of any URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    text = re.sub(r"(://\S*?)/t/[^/\s]+", r"\1", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)


def fetch(url: str, target: Path, sha256: str | None) -> Path:
    """Puts `url` at `target`, unless it is there already. A cut or corrupt file is never left there."""
    if sha256 and target.is_file() and sha256_of(target) == sha256:
        return target

    def attempt() -> Path:
        with replacing(target) as partial, partial.open("wb") as file:
            digest = hashlib.sha256()
            for chunk in _chunks(url, {"Accept-Encoding": "identity"}):
                digest.update(chunk)
                file.write(chunk)
            if sha256 and digest.hexdigest() != sha256:
                raise HashMismatchError(redact(url), sha256, digest.hexdigest())
        return target

    return _with_retries(url, attempt)


def read(url: str, accept: str = "*/*") -> bytes:
    """The body of a small page, such as an index's."""
    return _with_retries(url, lambda: b"".join(_chunks(url, {"Accept": accept})))


def _chunks(url: str, headers: dict[str, str]) -> Iterator[bytes]:
    parts = urlsplit(url)
    if parts.scheme == "file":
        path = Path(unquote(parts.path))
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            raise UnreachableError(f"cannot fetch {url}: there is no such file.", "Check the path.")
        with path.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")
        return
    with _client().stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        yield from response.iter_bytes(2**20)


@cache
def _client() -> httpx.Client:
    context = ssl.create_default_context()
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"):
        if (bundle := os.environ.get(variable)) and Path(bundle).is_file():
            context.load_verify_locations(bundle)
    auth = None
    with suppress(OSError):
        auth = httpx.NetRCAuth(os.environ.get("NETRC"))
    return httpx.Client(verify=context, auth=auth, follow_redirects=True, timeout=TIMEOUT_SECONDS)


def _with_retries(url: str, attempt: Callable[[], T]) -> T:
    tries = 0
    while True:
        try:
            return attempt()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            tries += 1
            cause = _cause(error)
            if tries == ATTEMPTS or not _may_pass(error):
                raise UnreachableError(
                    f"cannot fetch {redact(url)}: {cause}.", "Check the network, the proxy and the mirror settings."
                ) from None
            log.warning("%s: %s; trying again", redact(url), cause)
            time.sleep(FIRST_WAIT_SECONDS * 2 ** (tries - 1))


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code} {error.response.reason_phrase}"
    return redact(str(error)).rstrip(".") or type(error).__name__


def _may_pass(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.TimeoutException | httpx.ReadError | httpx.RemoteProtocolError)
