"""URLs: the secrets in them, and those that name a file on this machine."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from gfxforge.core.errors import InputError

VARIABLE = re.compile(r"\$\{(\w+)\}")
# A shorter value is a version or the like, and masking it would garble other URLs.
_SHORTEST_SECRET = 6

# Each value that `expand` has put into a URL, with its variable. Other programs hand such URLs back in full.
_expanded: dict[str, str] = {}


def expand(url: str) -> str:
    """`url` with its variables filled in. From then on `redact` turns their values back into variables."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name not in os.environ:
            if match[2]:  # a password may have a dollar sign
                return match[0]
            raise InputError(f"{redact(url)} needs the variable {name}, which is not set.", f"Export {name}.")
        found = os.environ[name]
        if match.start() and len(found) >= _SHORTEST_SECRET:
            _expanded.update(dict.fromkeys((found, quote(found, safe=""), unquote(found)), f"${{{name}}}"))
        return found

    return re.sub(rf"{VARIABLE.pattern}|\$(\w+)", value, url)


def redact(text: str) -> str:
    """`text` without the passwords, conda tokens, query strings and variables' values of any URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    # A password with a slash in it, which is told from a port by its letters.
    text = re.sub(r"(?<=://)[^/\s:\[]+:(?!(?:\d*|\$\{\w+\})(?:[/?#\s]|$))\S*@", "", text)
    text = re.sub(r"(://[^/\s]\S*?)/t/(?!\$\{)[^/\s]+", r"\1", text)
    text = re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)
    return re.sub(r"(://[^/\s]+)(/\S*)", lambda url: url[1] + _masked(url[2]), text) if _expanded else text


def _masked(path: str) -> str:
    values = "|".join(map(re.escape, sorted(_expanded, key=len, reverse=True)))
    return re.sub(rf"{VARIABLE.pattern}|{values}", lambda match: _expanded.get(match[0], match[0]), path)


def shareable(written: str) -> str:
    """A URL as a user wrote it, less any login or query that is spelt out. One that is left to variables stays."""
    url = without_login(written)
    login = re.match(r"[a-z+]+://([^/]*)@", written)
    if login and VARIABLE.fullmatch(login[1].rpartition(":")[2]) and "ssh://" not in login[0]:
        url = url.replace("://", f"://{login[1]}@", 1)
    query = written.partition("?")[2]
    if query and all(VARIABLE.fullmatch(part.rpartition("=")[2]) for part in query.split("&")):
        url += f"?{query}"
    return url


def split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """`url` without its user and password, and those."""
    parts = urlsplit(url)
    if "@" not in parts.netloc:
        return url, None
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return bare, (unquote(parts.username or ""), unquote(parts.password or ""))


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
