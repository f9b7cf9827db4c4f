"""URLs: the secrets in them, and those that name a file on this machine."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gfxforge.core.errors import InputError


def redact(text: str) -> str:
    """`text` without the passwords, conda tokens and query strings of any URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    # A password with a slash in it, which is told from a port by its letters.
    text = re.sub(r"(?<=://)[^/\s:\[]+:(?!\d*(?:[/?#\s]|$))\S*@", "", text)
    text = re.sub(r"(://\S*?)/t/[^/\s]+", r"\1", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)


def checked(url: str, origin: str = "") -> str:
    """`url`, if it is well formed. `origin` is the option or variable that gave it."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or (parts.hostname and parts.port != 0):
            return url
    except ValueError:
        pass
    raise malformed(url, origin)


def malformed(url: str, origin: str = "") -> InputError:
    return InputError(
        f"{origin + ': ' if origin else ''}{redact(url)} is not a valid URL.",
        "Write it as https://HOST[:PORT]/PATH, with any / @ # or ? in a password percent-encoded.",
    )


def with_login_of(page: str, url: str) -> str:
    """`url` with the login in `page`, if both are on one server. Pages link to their files without it."""
    ours, theirs = urlsplit(page), urlsplit(url)
    same_server = (ours.scheme, ours.netloc.rpartition("@")[2]) == (theirs.scheme, theirs.netloc)
    return theirs._replace(netloc=ours.netloc).geturl() if same_server and "@" in ours.netloc else url


def local_path(url: str) -> Path | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise malformed(url) from None
    return Path(unquote(parts.path)) if parts.scheme == "file" else None


def without_login(url: str) -> str:
    """`url` without its secrets, for another program to use. An SSH URL keeps its user, as part of the address."""
    if url.startswith("file:"):
        return url  # a folder called `t` is no token
    user = re.match(r"(?:git\+)?ssh://([^/:@]+)[^/]*@", url)
    return redact(url).replace("://", f"://{user[1]}@" if user else "://", 1)
