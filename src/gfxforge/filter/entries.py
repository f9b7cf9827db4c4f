"""One dependency at a time: parsing it, applying its rule, and noting what was done."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.errors import InputError
from gfxforge.filter.rules import Rule, Rules, Verdict, glob_pattern
from gfxforge.net.urls import redact
from gfxforge.recipes.vendor.layer import applies

MAX_ENTRY_CHARACTERS = 8192

# An optional entry, such as one of an extra, is filtered but not listed.
Role = Literal["required", "constraint", "optional"]

_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_ARCHIVE = r"\.(whl|zip|tgz|tar(\.\w+)?)"
_LOCATION = re.compile(rf"[\w+.-]+://|file:|[.~/]|\$\{{|[\w.-]+[/\\]|[^\s@;]+{_ARCHIVE}(\[.*\])?\s*(;|$)")


@dataclass(frozen=True)
class Entry:
    name: str | None
    text: str
    origin: str
    base: Path  # the folder of its file
    url: str | None = None
    editable: bool = False
    hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    origin: str
    old: str
    new: str | None  # None when dropped, and the same as `old` when kept
    reason: str

    def __str__(self) -> str:
        done = {None: f"dropped {self.old}", self.old: f"kept {self.old}"}
        return redact(f"{self.origin}: {done.get(self.new, f'replaced {self.old} with {self.new}')} ({self.reason})")


@dataclass
class Dependencies:
    """What is left of a list after filtering. What the vendor layer replaces has moved to `conda`."""

    conda: list[Entry] = field(default_factory=list)
    pypi: list[Entry] = field(default_factory=list)
    constraints: list[Entry] = field(default_factory=list)
    index_url: str | None = None  # the one of `index_urls` that stands in for PyPI
    index_urls: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    complete: bool = True  # False if the file has dependencies that are not listed here


@dataclass(frozen=True)
class _Parsed:
    name: str | None
    version: str = ""  # the specifier, or what a URL says of its build
    extras: tuple[str, ...] = ()
    marker: str = ""  # as written
    url: str | None = None


class EntryFilter:
    """Each method returns what to write in the entry's place: the same text, another, or None."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.found = Dependencies()
        self.including: list[Path] = []
        self.seen_indexes: set[str] = set()
        self.needed_indexes: list[str] = []

    def pypi(
        self, text: str, origin: str, role: Role = "required", *, editable: bool = False, hashes: tuple[str, ...] = ()
    ) -> str | None:
        parsed = _parse_pypi(text, origin, editable)
        verdict = self.rules.verdict(parsed.name, "pypi", parsed.version) if parsed.name else Verdict()
        new = self._rewrite_pypi(text, parsed, verdict)
        self._note(origin, text, new, verdict)
        if new is None or role == "optional":
            return new
        if verdict.action == "replace" and verdict.package:
            if role == "required" and applies(Requirement(new), self.rules.stack):
                self.found.conda.append(Entry(verdict.package, verdict.package, origin, self._folder))
            return new
        if verdict.action == "replace":
            parsed, editable, hashes = _parse_pypi(new, origin), False, ()
        entry = Entry(parsed.name, new, origin, self._folder, parsed.url, editable, hashes)
        (self.found.pypi if role == "required" else self.found.constraints).append(entry)
        return new

    def conda(self, text: str, origin: str) -> str | None:
        name, version, build, channel = _parse_conda(text, origin)
        # A package asked for from NVIDIA's channel, or PyTorch's own, is their CUDA or CPU build.
        source = self.rules.source(channel)
        implied = "cpu" if channel == "pytorch" else "cuda" if source and source.action == "drop" else ""
        verdict = self.rules.verdict(name, "conda", version, f"{build}_{implied}")
        new: str | None = None if verdict.action == "drop" else text
        if verdict.action == "replace" and verdict.package:
            name = verdict.package
            new = f"{name}={self.rules.layer.package(name, None).version}={self.rules.stack.tag}_*"
            self.found.warnings.append(f"{origin}: {name} needs the channel that `gfxforge build {name}` fills")
        elif verdict.action == "replace" and verdict.rule:
            name = verdict.rule.with_ or name
            bounds = version.partition("+")[0] if verdict.rule.same_version else ""
            new = name + (f"={bounds.removesuffix('.*')}" if bounds[:1].isdigit() else bounds.strip("*"))
        self._note(origin, text, new, verdict)
        if new:
            listed = name if verdict.action == "replace" and verdict.package else new
            self.found.conda.append(Entry(name, listed, origin, self._folder))
        return new

    def source(self, location: str, origin: str, kind: Literal["main", "extra", "links", "channel"]) -> str | None:
        new: str | None = location
        if rule := self.rules.source(location):
            if rule.action != "keep":
                new = self._index(rule.index) if rule.action == "replace" and kind in ("main", "extra") else None
            self.found.changes.append(Change(origin, location, new, rule.reason))
        elif kind == "channel":
            self.found.channels.append(location)
        elif kind == "links":
            self.found.find_links.append(location if "://" in location else str(self._folder / location))
        else:
            self.found.index_urls.append(location)
            self.found.index_url = location if kind == "main" else self.found.index_url
        if new:
            self.seen_indexes.add(new.rstrip("/"))
        return new

    def take_missing_indexes(self) -> list[str]:
        """The vendors' indexes that replacements need, and that the file does not name."""
        missing = [url for url in dict.fromkeys(self.needed_indexes) if url.rstrip("/") not in self.seen_indexes]
        self.needed_indexes.clear()
        return missing

    def recorded_hash(self, requirement: str) -> str | None:
        pin = Requirement(requirement)
        _, wheel = self.rules.layer.wheels(None).get(canonicalize_name(pin.name), (None, None))
        return wheel.sha256 if wheel and str(pin.specifier) == f"=={wheel.version}" else None

    @property
    def _folder(self) -> Path:
        return self.including[-1].absolute().parent if self.including else Path.cwd()

    def _index(self, name: str | None) -> str | None:
        url = self.rules.stack.indexes.get(name or "")
        return redact(url) if url else None

    def _note(self, origin: str, old: str, new: str | None, verdict: Verdict) -> None:
        if verdict.reason:
            self.found.changes.append(Change(origin, old, new, verdict.reason))

    def _rewrite_pypi(self, text: str, parsed: _Parsed, verdict: Verdict) -> str | None:
        rule = verdict.rule
        if verdict.action == "drop":
            return None
        if not rule:
            return text
        if verdict.action == "keep":
            return _without_extras(text, parsed, rule)
        index = rule.index
        if verdict.package:
            wheel = self.rules.wheel(verdict.package)
            # Such an extra brings the kernels, without which every launch fails.
            devices = self.rules.layer.has_device_wheels(verdict.package)
            extras = f"[{','.join(f'device-{gfx}' for gfx in self.rules.processors)}]" if devices else ""
            # An exact version is one that PyPI's placeholder cannot meet.
            new, index = f"{wheel.name}{extras}=={wheel.version}", wheel.index
        else:
            extras = f"[{','.join(parsed.extras)}]" if parsed.extras and not rule.with_ else ""
            bounds = re.sub(r"\+[^,]*", "", parsed.version) if rule.same_version and not parsed.url else ""
            new = f"{rule.with_ or parsed.name}{extras}{bounds}"
        if url := self._index(index):
            self.needed_indexes.append(url)
        new = f"{new}; {parsed.marker}" if parsed.marker else new
        again = self.rules.verdict(parsed.name or "", "pypi").rule if not rule.with_ and not verdict.package else None
        return _without_extras(new, parsed, again) if again else new


def _without_extras(text: str, parsed: _Parsed, rule: Rule) -> str:
    kept = [extra for extra in parsed.extras if not glob_pattern(rule.drop_extras).match(canonicalize_name(extra))]
    if len(kept) == len(parsed.extras):
        return text
    return re.sub(r"\s*\[[^\]]*\]", f"[{','.join(kept)}]" if kept else "", text, count=1)


def malformed(origin: str, text: str, cause: str, fix: str = "Correct that line.") -> InputError:
    shown = redact(text)
    return InputError(f"{origin}: {shown[:80] + '...' * (len(shown) > 80)!r} {cause}.", fix)


def _check_length(text: str, origin: str) -> None:
    if len(text) > MAX_ENTRY_CHARACTERS or text.count("(") > 64:
        raise malformed(origin, text, f"is past the limits of {MAX_ENTRY_CHARACTERS} characters and 64 parentheses")


def _parse_pypi(text: str, origin: str, editable: bool = False) -> _Parsed:
    _check_length(text, origin)
    if _LOCATION.match(text) or (editable and "@" not in text):
        url, marker = (*re.split(r";\s+" if "://" in text else r";", text, maxsplit=1), "")[:2]
        name, build = _named_by(url.strip())
        if marker:
            _requirement(f"{name or 'x'}; {marker}", text, origin)
        return _Parsed(name, build, marker=marker.strip(), url=url.strip())
    # pip expands variables anywhere in a line. In a URL they do not hinder the parse, and may hold a secret.
    expanded = text if "@" in text else _VARIABLE.sub(lambda match: os.environ.get(match[1], "0"), text)
    requirement = _requirement(expanded, text, origin)
    after = text.partition(requirement.url)[2] if requirement.url else text
    written = re.match(r"[^\[;@]*\[([^\]]*)\]", text)
    return _Parsed(
        name=canonicalize_name(requirement.name),
        version=_named_by(requirement.url)[1] if requirement.url else str(requirement.specifier),
        extras=tuple(re.findall(r"[\w.-]+", written[1])) if written else (),
        marker=after.partition(";")[2].strip(),
        url=requirement.url,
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


def _named_by(url: str) -> tuple[str | None, str]:
    """The project that a URL or a path names, if it does, and the local version of its build."""
    path = unquote(re.split(r"[#?]", url)[0])
    file = re.search(rf"(?:^|/)([A-Za-z0-9][\w.-]*?)-v?(\d[^-/]*)[^/]*{_ARCHIVE}(\[.*\])?$", path)
    egg = re.search(r"[#&]egg=([A-Za-z0-9][\w.-]*)", url)
    name = egg[1] if egg else file[1] if file else None
    build = re.search(r"\+[^-/]*", file[2]) if file else None
    build = build or re.search(r"(?<=/)(cu\d\d+|cpu)(?=/[^/]*\.whl$)", path)
    return canonicalize_name(name) if name else None, f"+{build[0].lstrip('+')}" if build else ""


def _parse_conda(text: str, origin: str) -> tuple[str, str, str, str]:
    """The name, version, build and channel of a match spec."""
    from rattler import MatchSpec  # slow to import, and most lists have no conda entries
    from rattler.exceptions import InvalidMatchSpecError

    _check_length(text, origin)
    with suppress(InvalidMatchSpecError):
        spec = MatchSpec(text)
        if spec.name and (name := spec.name.normalized):
            return name, str(spec.version or ""), spec.build or "", text.rpartition("::")[0].strip()
    raise malformed(origin, text, "is not a conda match spec", "Write it as name, name=1.2 or name>=1.2.")
