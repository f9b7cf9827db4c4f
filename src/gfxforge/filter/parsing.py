"""Taking one requirement or match spec apart."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.errors import InputError
from gfxforge.net.urls import redact

MAX_ENTRY_CHARACTERS = 8192

_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_ARCHIVE = r"\.(whl|zip|tgz|tar(\.\w+)?)"
_LOCATION = re.compile(rf"[\w+.-]+://|file:|[.~/]|\$\{{|[\w.-]+[/\\]|[^\s@;]+{_ARCHIVE}(\[.*\])?\s*(;|$)")


@dataclass(frozen=True)
class Parsed:
    name: str | None
    version: str = ""  # the specifier, or what a URL says of its build
    extras: tuple[str, ...] = ()
    marker: str = ""  # as written
    url: str | None = None
    release: str = ""  # the version in a URL's file name


def malformed(origin: str, text: str, cause: str, fix: str = "Correct that line.") -> InputError:
    shown = redact(text)
    return InputError(f"{origin}: {shown[:80] + '...' * (len(shown) > 80)!r} {cause}.", fix)


def _check_length(text: str, origin: str) -> None:
    if len(text) > MAX_ENTRY_CHARACTERS or text.count("(") > 64:
        raise malformed(origin, text, f"is past the limits of {MAX_ENTRY_CHARACTERS} characters and 64 parentheses")


def parse_pypi(text: str, origin: str, editable: bool = False) -> Parsed:
    _check_length(text, origin)
    if _LOCATION.match(text) or (editable and "@" not in text):
        url, marker = (*re.split(r";\s+" if "://" in text else r";", text, maxsplit=1), "")[:2]
        name, build, release = _named_by(url.strip())
        if marker:
            _requirement(f"{name or 'x'}; {marker}", text, origin)
        return Parsed(name, build, marker=marker.strip(), url=url.strip(), release=release)
    # pip expands variables anywhere in a line. In a URL they do not hinder the parse, and may hold a secret.
    expanded = text if "@" in text else _VARIABLE.sub(lambda match: os.environ.get(match[1], "0"), text)
    requirement = _requirement(expanded, text, origin)
    after = text.partition(requirement.url)[2] if requirement.url else text
    written = re.match(r"[^\[;@]*\[([^\]]*)\]", text)
    return Parsed(
        name=canonicalize_name(requirement.name),
        version=_named_by(requirement.url)[1] if requirement.url else str(requirement.specifier),
        extras=tuple(re.findall(r"[\w.-]+", written[1])) if written else (),
        marker=after.partition(";")[2].strip(),
        url=requirement.url,
        release=_named_by(requirement.url)[2] if requirement.url else "",
    )


def _requirement(text: str, shown: str, origin: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        fix = "Write it as name, name==1.2, name[extra]>=1.2; marker, or name @ URL."
        if not text.isascii() or not text.isprintable():
            fix = (
                "Retype it: it has a character that is not plain ASCII, or the file is UTF-16 with no byte-order mark."
            )
        raise malformed(origin, shown, f"is not a requirement: {str(error).splitlines()[0]}", fix) from None


def _named_by(url: str) -> tuple[str | None, str, str]:
    """The project that a URL or a path names, if it does, the local version of its build, and a wheel's release."""
    path = unquote(re.split(r"[#?]", url)[0])
    file = re.search(rf"(?:^|/)([A-Za-z0-9][\w.-]*?)-v?(\d[^-/]*)[^/]*{_ARCHIVE}(\[.*\])?$", path)
    egg = re.search(r"[#&]egg=([A-Za-z0-9][\w.-]*)", url)
    name = egg[1] if egg else file[1] if file else None
    build = re.search(r"\+[^-/]*", file[2]) if file else None
    build = build or re.search(r"(?<=/)(cu\d\d+|cpu)(?=/[^/]*\.whl$)", path)
    release = (
        re.match(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?", file[2]) if file and ".whl" in path else None
    )
    local = f"+{build[0].lstrip('+')}" if build else ""
    return canonicalize_name(name) if name else None, local, release[0] if release else ""


def parse_conda(text: str, origin: str) -> tuple[str, str, str, str]:
    """The name, version, build and channel of a match spec."""
    from rattler import MatchSpec  # slow to import, and most lists have no conda entries
    from rattler.exceptions import InvalidMatchSpecError

    _check_length(text, origin)
    with suppress(InvalidMatchSpecError):
        spec = MatchSpec(text)
        if spec.name and (name := spec.name.normalized):
            return name, str(spec.version or ""), spec.build or "", text.rpartition("::")[0].strip()
    raise malformed(origin, text, "is not a conda match spec", "Write it as name, name=1.2 or name>=1.2.")
