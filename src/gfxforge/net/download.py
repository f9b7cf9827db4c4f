"""The one place that downloads. Logins come from the URL or .netrc."""

import hashlib
import io
import netrc
import os
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import sleep
from typing import TypeVar
from urllib.request import getproxies_environment

import httpx

from gfxforge.core import space
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import replacing, sha256_of
from gfxforge.core.parallel import stop_if_cancelled
from gfxforge.core.progress import BYTES, log, step
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import checked, local_path, redact

ATTEMPTS = 5
# For a server that limits its rate: the waits add up to four minutes.
PATIENT_ATTEMPTS = 11
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60.0
TIMEOUT_SECONDS = 60.0
MAX_PAGE_BYTES = 256 * 2**20

_CHUNK_BYTES = 2**20
_WORTH_CHECKING_BYTES = 2**20
_HEAD_BYTES = 1024
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml.*?\?>\s*|<!--.*?-->\s*)?<(!doctype html|html|head|body)", re.I | re.S
)

T = TypeVar("T")


class UnreachableError(GfxforgeError):
    """The server gave no usable answer."""


class NotFoundError(UnreachableError):
    """The server answered that it has no such file."""


class HashMismatchError(GfxforgeError):
    def __init__(self, what: str, expected: str, actual: str, fix: str = "") -> None:
        super().__init__(
            f"hash mismatch for {what}: expected sha256 {expected}, got {actual}.",
            fix
            or "The file was changed or damaged on its way, and was not kept. Check the mirror and the pinned hash.",
        )


@dataclass(frozen=True)
class Page:
    url: str  # after redirects: what relative links start from
    content_type: str
    body: bytes


def fetch(url: str, target: Path, sha256: str | None, size: int | None = None, attempts: int | None = None) -> Path:
    """Puts `url` at `target`, unless it is there already. A cut or corrupt file is never left there.

    No more than a pinned `size` is taken.
    """
    if sha256 and target.is_file() and sha256_of(target) == sha256:
        return target
    fetching = step(f"fetching {target.name}", size, BYTES, quiet=True)
    with replacing(target) as partial, partial.open("wb") as file, fetching as progress:
        digest = hashlib.sha256()
        validator, head = "", b""

        def attempt() -> None:
            nonlocal digest, validator, head
            headers = {"Accept-Encoding": "identity"}
            # Vendors' wheels run to 6 GB, so go on from a cut. If-Range keeps two versions of a file apart.
            if validator and file.tell():
                headers |= {"Range": f"bytes={file.tell()}-", "If-Range": validator}
            with _open(url, headers) as response:
                if response.status_code not in (206, 416):
                    digest, validator, head = hashlib.sha256(), _validator(response), b""
                    file.seek(0)
                    file.truncate()
                    progress.total = size or _length(response)
                    if (coming := size or _length(response) or 0) > _WORTH_CHECKING_BYTES:
                        space.require([(target.parent, coming)])
                elif not response.headers.get("Content-Range", "").startswith(f"bytes {file.tell()}-"):
                    validator = ""
                    raise httpx.RemoteProtocolError("the server did not send the rest of the file")
                for chunk in response.iter_raw():
                    stop_if_cancelled()
                    head += chunk[: _HEAD_BYTES - len(head)]
                    if size and file.tell() + len(chunk) > size:
                        _refuse_web_page(url, head)
                        raise HashMismatchError(redact(url), sha256 or "any", f"more than the pinned {size:,} bytes")
                    digest.update(chunk)
                    file.write(chunk)
                    progress.done = file.tell()

        _with_retries(url, attempt, lambda: file.tell() if validator else 0, attempts)
        if digest.hexdigest() != sha256:
            _refuse_web_page(url, head)
            if sha256:
                raise HashMismatchError(redact(url), sha256, digest.hexdigest())
    return target


def _refuse_web_page(url: str, head: bytes) -> None:
    if _WEB_PAGE.match(head) and not local_path(url):
        raise UnreachableError(
            f"cannot fetch {redact(url)}: the server sent a web page (HTML) in place of the file.",
            "It may ask for a login, or limit its rate. Open the URL in a browser to see, or use another mirror.",
        )


class RemoteFile(io.RawIOBase):
    """A file on a server, of which only the parts that are read are fetched. Reading needs a server with ranges."""

    def __init__(self, url: str) -> None:
        self._url, self._position = url, 0
        with self._asking(0, 1) as response:
            whole = response.headers.get("Content-Range", "").rpartition("/")[2]
            self.size = int(whole) if whole.isdecimal() else _length(response) if response.status_code == 200 else None

    @contextmanager
    def _asking(self, start: int, count: int) -> Iterator[httpx.Response]:
        headers = {"Accept-Encoding": "identity", "Range": f"bytes={start}-{start + count - 1}"}
        try:
            with _open(self._url, headers) as response:
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _failure(self._url, error) from None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size or 0)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = (self.size or 0) - self._position
        if (count := min(left if size < 0 else size, left, MAX_PAGE_BYTES)) <= 0:
            return b""
        with self._asking(self._position, count) as response:
            if response.status_code != 206 or _length(response) != count:
                raise UnreachableError(f"{redact(self._url)} cannot be read in parts.")
            self._position += count
            return b"".join(response.iter_raw())


def _length(response: httpx.Response) -> int | None:
    stated = response.headers.get("Content-Length", "")
    return int(stated) if stated.isdecimal() else None


def page(url: str, accept: str = "*/*") -> Page:
    """A document that fits in memory, such as an index's page."""

    def attempt() -> Page:
        with _open(url, {"Accept": accept}) as response:
            body = bytearray()
            for chunk in response.iter_bytes(_CHUNK_BYTES):
                body += chunk
                if len(body) > MAX_PAGE_BYTES:
                    limit = f"the limit of {MAX_PAGE_BYTES >> 20} MiB"
                    raise UnreachableError(f"{redact(url)} is larger than {limit}.", "Check the URL.")
            final = url if local_path(url) else str(response.url)
            return Page(final, response.headers.get("Content-Type", "").lower(), bytes(body))

    return _with_retries(url, attempt)


def read(url: str, accept: str = "*/*") -> bytes:
    return page(url, accept).body


def _validator(response: httpx.Response) -> str:
    etag: str = response.headers.get("ETag", "")
    return etag if etag and not etag.startswith("W/") else str(response.headers.get("Last-Modified", ""))


@contextmanager
def _open(url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    if path := local_path(url):
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            raise NotFoundError(f"cannot fetch {url}: there is no such file.", "Check the path.")
        with path.open("rb") as file:
            yield httpx.Response(200, content=iter(lambda: file.read(_CHUNK_BYTES), b""))
        return
    parsed = httpx.URL(checked(url))
    login = (parsed.username, parsed.password) if parsed.userinfo else _netrc_login(parsed.host)
    settings = NetworkSettings()
    timeout = settings.pip.timeout or TIMEOUT_SECONDS
    client = _client(settings.authorities, settings.pip.client_cert, settings.proxy_for(url), _proxy_variables())
    with client.stream("GET", url, headers=headers, auth=login, timeout=timeout) as response:
        if not (response.status_code == 416 and "Range" in headers):
            response.raise_for_status()
        yield response


def _netrc_login(host: str) -> tuple[str, str] | None:
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(host):
            return entry[0], entry[2]
    return None


def _proxy_variables() -> tuple[tuple[str, str], ...]:
    return tuple(sorted(getproxies_environment().items()))


@cache
def _client(authorities: tuple[str, ...], client_cert: str | None, proxy: str | None, _: object) -> httpx.Client:
    """The last argument keys the cache by the proxy variables, which httpx reads once."""
    context = ssl.create_default_context()
    path = client_cert
    try:
        if client_cert:
            context.load_cert_chain(client_cert)
        for path in authorities:
            context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
    except OSError:
        raise InputError(f"{path} cannot be read as PEM certificates.", "Correct the setting that names it.") from None
    try:
        proxy = proxy if not proxy or "://" in proxy else f"http://{proxy}"
        return httpx.Client(verify=context, proxy=proxy, follow_redirects=True)
    except (ValueError, ImportError, httpx.InvalidURL):
        raise InputError("the proxy setting cannot be used.", "Write it as http://HOST:PORT.") from None


def _with_retries(
    url: str, attempt: Callable[[], T], progress: Callable[[], int] = int, attempts: int | None = None
) -> T:
    """An attempt that gets further than any before it starts the count again."""
    tries = furthest = 0
    while True:
        try:
            return attempt()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            stop_if_cancelled()
            tries = 1 if progress() > furthest else tries + 1
            furthest = max(furthest, progress())
            if tries == (attempts or ATTEMPTS) or not _may_pass(error):
                raise _failure(url, error) from None
            log.warning("%s: %s; trying again", redact(url), _cause(error))
            sleep(min(max(FIRST_WAIT_SECONDS * 2 ** (tries - 1), _retry_after(error)), LONGEST_WAIT_SECONDS))


def _status(error: Exception) -> int:
    return error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 0


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code} {error.response.reason_phrase}"
    if isinstance(error, httpx.InvalidURL):  # its message quotes parts of the URL, such as a password with a slash
        return "the URL is malformed"
    return redact(str(error)).rstrip(".") or type(error).__name__


def _failure(url: str, error: Exception) -> UnreachableError:
    cause = _cause(error)
    fix = "Check the network, the proxy and the mirror settings."
    if _status(error) in (401, 403):
        fix = "If the server needs a login, put it in ~/.netrc or in the index's URL."
    elif "CERTIFICATE_VERIFY_FAILED" in cause:
        fix = "If your site has its own certificate authority, name its PEM file in SSL_CERT_FILE."
    kind = NotFoundError if _status(error) in (404, 410) else UnreachableError
    return kind(f"cannot fetch {redact(url)}: {cause}.", fix)


def _may_pass(error: Exception) -> bool:
    if status := _status(error):
        return status in (408, 429) or status >= 500
    passing = httpx.TimeoutException | httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError
    return isinstance(error, passing)


def _retry_after(error: Exception) -> int:
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return int(asked) if asked.isdecimal() else 0
