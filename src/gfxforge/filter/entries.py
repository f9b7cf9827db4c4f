"""One dependency at a time: applying its rule and noting what was done."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gfxforge.filter import family
from gfxforge.filter.family import Misfit
from gfxforge.filter.parsing import Parsed, parse_conda, parse_pypi
from gfxforge.filter.rules import Ecosystem, Rule, Rules, Verdict, glob_pattern
from gfxforge.net.pip_settings import with_named_login
from gfxforge.net.urls import redact
from gfxforge.recipes.vendor.layer import applies

# An optional entry, such as one of an extra, is filtered but not listed.
Role = Literal["required", "constraint", "override", "optional"]
SourceKind = Literal["main", "extra", "explicit", "links", "channel"]

_OUTBID = "pip takes the newest on any index, which may be PyPI's CUDA build"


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
    old: str  # empty when `new` was added
    new: str | None  # None when dropped, and the same as `old` when kept
    reason: str
    taken: bool = True  # False for an entry of an extra, a group or another system, which no lock holds

    def __str__(self) -> str:
        done = (
            {None: f"dropped {self.old}", self.old: f"kept {self.old}"} if self.old else {self.new: f"added {self.new}"}
        )
        return redact(f"{self.origin}: {done.get(self.new, f'replaced {self.old} with {self.new}')} ({self.reason})")


@dataclass(frozen=True)
class Index:
    url: str = field(repr=False)  # as written, so it may hold variables or a password
    flat: bool = False  # one page or folder of files, as for --find-links


@dataclass(frozen=True)
class CudaBuild:
    """A package for CUDA that has given way to the vendor's build of the same code, or else to the CPU's."""

    name: str
    origin: str
    for_cpu: str
    package: str | None  # the vendor's


@dataclass
class Dependencies:
    """What is left of a list after filtering. What the vendor layer replaces has moved to `conda`."""

    conda: list[Entry] = field(default_factory=list)
    pypi: list[Entry] = field(default_factory=list)
    constraints: list[Entry] = field(default_factory=list)
    index_url: str | None = None  # it stands in for PyPI
    index_urls: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    complete: bool = True  # False if the file has dependencies that are not listed here
    overrides: list[Entry] = field(default_factory=list)
    where_available: list[str] = field(default_factory=list)  # our packages that stand in for what was dropped
    misfits: list[Misfit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # choices that were made in listing it
    bound: dict[str, Index] = field(default_factory=dict)  # the only index that may supply each of these names
    placed: list[Entry] = field(default_factory=list)  # the URL or folder of each of these, should it be needed
    cuda_builds: list[CudaBuild] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # by name: why the place that it is to come from is unknown


class EntryFilter:
    """Each method returns what to write in the entry's place: the same text, another, or None."""

    def __init__(self, rules: Rules, *, fit: bool = False, exact: bool = False) -> None:
        """With `fit`, a bound that rules out the stack's Python, PyTorch or a companion gives way.

        With `exact`, PyTorch and its companions are pinned to their ROCm builds.
        """
        self.rules, self.fit, self.exact = rules, fit, exact
        self.written: dict[str, str] = {}  # the distributions that are left, each with its origin
        self.found = Dependencies()
        self.including: list[Path] = []
        self.seen_indexes: set[str] = set()
        self.needed_indexes: list[str] = []
        self.has_rocm_beside_pypi = False

    def pypi(
        self, text: str, origin: str, role: Role = "required", *, editable: bool = False, hashes: tuple[str, ...] = ()
    ) -> str | None:
        parsed = parse_pypi(text, origin, editable)
        verdict = self.rules.verdict(parsed.name, "pypi", parsed.version) if parsed.name else Verdict()
        if verdict.rule and verdict.rule.builds_from_source and _is_source(parsed):
            verdict = Verdict(reason="it is built from the source that is named, which must support ROCm")
        here = self._holds(parsed.marker)
        if parsed.name in family.PACKAGES["pypi"]:
            bound = f"=={parsed.release}" if parsed.release else "" if parsed.url else parsed.version
            verdict = self._fitted(parsed.name or "", bound, "pypi", verdict, origin, role if here else None)
            if self.exact and here and verdict.action == "keep" and verdict.package and not _names_a_build(parsed):
                verdict = replace(verdict, action="replace", reason=_OUTBID)
        new = self._rewrite_pypi(text, parsed, verdict)
        self._note(origin, text, new, verdict, here and role != "optional")
        if role == "required" and here:
            self._note_cuda_build(parsed.name or "", origin, verdict)
            self.found.where_available += [verdict.otherwise] if verdict.otherwise else []
            if new and (name := parsed.name if new == text else parse_pypi(new, origin).name):
                self.written.setdefault(name, origin)
        if new is None or role == "optional":
            return new
        if verdict.action == "replace" and verdict.package:
            if role == "required" and applies(Requirement(new), self.rules.stack):
                self.found.conda.append(Entry(verdict.package, verdict.package, origin, self._folder))
            return new
        if verdict.action == "replace":
            parsed, editable, hashes = parse_pypi(new, origin), False, ()
        entry = Entry(parsed.name, new, origin, self._folder, parsed.url, editable, hashes)
        lists = {"required": self.found.pypi, "constraint": self.found.constraints, "override": self.found.overrides}
        lists[role].append(entry)
        return new

    def conda(self, text: str, origin: str, role: Role = "required") -> str | None:
        name, version, build, channel = parse_conda(text, origin)
        asked = name
        # A package asked for from NVIDIA's channel, or PyTorch's own, is their CUDA or CPU build.
        source = self.rules.source(channel)
        implied = "cpu" if channel == "pytorch" else "cuda" if source and source.action == "drop" else ""
        verdict = self.rules.verdict(name, "conda", version, f"{build}_{implied}")
        verdict = self._fitted(name, version, "conda", verdict, origin, role)
        new: str | None = None if verdict.action == "drop" else text
        if verdict.otherwise:
            new = name = verdict.otherwise
        elif verdict.action == "replace" and name == family.PYTHON:
            new = f"{name}={self.rules.stack.python}"
        elif verdict.action == "replace" and verdict.package:
            name = verdict.package
            new = f"{name}={self.rules.layer.package(name, None).version}={self.rules.stack.tag}_*"
            self.found.warnings.append(f"{origin}: {name} needs the channel that `gfxforge build {name}` fills")
        elif verdict.action == "replace" and verdict.rule:
            name = verdict.rule.with_ or name
            bounds = version.partition("+")[0] if verdict.rule.same_version else ""
            new = name + (f"={bounds.removesuffix('.*')}" if bounds[:1].isdigit() else bounds.strip("*"))
        self._note(origin, text, new, verdict, role != "optional")
        if role == "required":
            self._note_cuda_build(asked, origin, verdict)
        if new and role == "required" and verdict.otherwise:
            self.found.where_available.append(new)
        elif new and role == "required":
            listed = name if verdict.action == "replace" and verdict.package else new
            self.found.conda.append(Entry(name, listed, origin, self._folder))
        return new

    def source(self, location: str, origin: str, kind: SourceKind, name: str = "") -> str | None:
        """An explicit index serves only what `bind` gives it. `name` is the index's, by which its login is found."""
        new: str | None = location
        if rule := self.rules.source(location):
            if rule.action != "keep":
                new = self._index(rule.index) if rule.action == "replace" and kind not in ("links", "channel") else None
            self.found.changes.append(Change(origin, location, new, rule.reason))
        elif kind == "channel":
            self.found.channels.append(location)
        elif kind == "links":
            self.found.find_links.append(self._located(location, name))
        elif kind == "main":
            self.found.index_url = self._located(location, name)
        elif kind == "extra":
            self.found.index_urls.append(self._located(location, name))
        if new and kind in ("extra", "links") and (self.is_for_pytorch(new) or re.search(r"/whl/.*rocm", new)):
            self.has_rocm_beside_pypi = True
        if new:
            self.seen_indexes.add(new.rstrip("/"))
        return new

    def bind(self, package: str, location: str, name: str = "", *, flat: bool = False) -> None:
        """Lets no other index supply `package`. PyTorch and what CUDA's indexes serve are the rules' business."""
        key = canonicalize_name(package)
        if not self.rules.source(location) and not family.member(key, "pypi"):
            self.found.bound[key] = Index(self._located(location, name), flat)

    def place(self, package: str, line: str, origin: str, *, editable: bool = False) -> Entry | None:
        """Notes where `package` comes from. A wheel that is built for CUDA gives way to what the rules make of it."""
        quiet = EntryFilter(self.rules)
        quiet.pypi(line, origin, editable=editable)
        if not quiet.found.pypi or not quiet.found.pypi[0].url:
            return None
        self.found.placed.append(replace(quiet.found.pypi[0], name=canonicalize_name(package), base=self._folder))
        return self.found.placed[-1]

    def _located(self, location: str, name: str) -> str:
        if "://" in location or location.startswith("$"):
            return with_named_login(name, location) if name else location
        return str(self._folder / os.path.expanduser(location))  # noqa: PTH111 (Path's raises with no home)

    def requires_python(self, bound: str, origin: str) -> None:
        """What a project says of itself, which is not ours to rewrite."""
        if not self.allows_python(bound) and (
            misfit := family.misfit(family.PYTHON, bound, "pypi", self.rules, origin)
        ):
            self.found.misfits.append(misfit)
            self.found.warnings.append(f"{origin}: it asks for Python {bound.strip()}, and {self._stack_has(misfit)}")

    def allows_python(self, bound: str) -> bool:
        try:
            return not family.misfit(family.PYTHON, str(SpecifierSet(bound)), "pypi", self.rules, "")
        except InvalidSpecifier:
            return True

    def drops_extra(self, name: str, extra: str) -> bool:
        rule = self.rules.verdict(name, "pypi").rule
        return bool(rule and glob_pattern(rule.drop_extras).match(canonicalize_name(extra)))

    def is_for_pytorch(self, index: str) -> bool:
        """Whether an index is the stack's for PyTorch, or gives way to it."""
        rule = self.rules.source(index)
        return bool(rule and rule.index == "pytorch") or index.rstrip("/") == (self._index("pytorch") or "").rstrip("/")

    def warn_of_clashes(self) -> None:
        for globs in self.rules.clashes:
            if len(names := [name for name in self.written if glob_pattern(globs).match(name)]) > 1:
                self.found.warnings.append(
                    f"{self.written[names[-1]]}: {' and '.join(names)} install the same files, "
                    "and whichever comes last overwrites the other: keep one"
                )

    def take_missing_indexes(self) -> list[str]:
        """The vendors' indexes that replacements need, and that the file does not name."""
        missing = [url for url in dict.fromkeys(self.needed_indexes) if url.rstrip("/") not in self.seen_indexes]
        self.needed_indexes.clear()
        self.has_rocm_beside_pypi |= any(map(self.is_for_pytorch, missing))
        return missing

    def recorded_hash(self, requirement: str) -> str | None:
        pin = Requirement(requirement)
        _, wheel = self.rules.layer.wheels(None).get(canonicalize_name(pin.name), (None, None))
        return wheel.sha256 if wheel and str(pin.specifier) == f"=={wheel.version}" else None

    @property
    def _folder(self) -> Path:
        return self.including[-1].absolute().parent if self.including else Path.cwd()

    def _holds(self, marker: str) -> bool:
        return not marker or applies(Requirement(f"any; {marker}"), self.rules.stack)

    def _fitted(
        self, name: str, bound: str, ecosystem: Ecosystem, verdict: Verdict, origin: str, role: Role | None
    ) -> Verdict:
        """`role` is None for an entry that is meant for another system."""
        if not role or not (misfit := family.misfit(name, bound, ecosystem, self.rules, origin)):
            return verdict
        self.found.misfits += [misfit] if role != "optional" else []
        if not self.fit or verdict.action != "keep":
            return verdict
        rule = Rule(pypi=(name,), action="keep", reason=self._stack_has(misfit))
        return Verdict("replace", rule.reason, package=family.PACKAGES[ecosystem].get(name), rule=rule)

    def _stack_has(self, misfit: Misfit) -> str:
        return f"the stack {self.rules.stack.name} has {misfit.name} {misfit.offered}"

    def _index(self, name: str | None) -> str | None:
        url = self.rules.stack.indexes.get(name or "")
        return redact(url) if url else None

    def _note_cuda_build(self, name: str, origin: str, verdict: Verdict) -> None:
        if verdict.rule and verdict.rule.on_cpu:
            self.found.cuda_builds.append(CudaBuild(name, origin, verdict.rule.with_ or "", verdict.package))

    def _note(self, origin: str, old: str, new: str | None, verdict: Verdict, taken: bool) -> None:
        if verdict.reason:
            self.found.changes.append(Change(origin, old, new, verdict.reason, taken))

    def _rewrite_pypi(self, text: str, parsed: Parsed, verdict: Verdict) -> str | None:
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
            bounds = f"=={parsed.release}" if parsed.release else "" if parsed.url else parsed.version
            bounds = re.sub(r"\+[^,]*", "", bounds) if rule.same_version else ""
            new = f"{rule.with_ or parsed.name}{extras}{bounds}"
        if url := self._index(index):
            self.needed_indexes.append(url)
        new = f"{new}; {parsed.marker}" if parsed.marker else new
        again = self.rules.verdict(parsed.name or "", "pypi").rule if not rule.with_ and not verdict.package else None
        return _without_extras(new, parsed, again) if again else new


def _names_a_build(parsed: Parsed) -> bool:
    return bool(parsed.url) or "+" in parsed.version or parsed.name not in ("torch", "torchvision", "torchaudio")


def _is_source(parsed: Parsed) -> bool:
    return bool(parsed.url) and ".whl" not in (parsed.url or "")


def _without_extras(text: str, parsed: Parsed, rule: Rule) -> str:
    kept = [extra for extra in parsed.extras if not glob_pattern(rule.drop_extras).match(canonicalize_name(extra))]
    if len(kept) == len(parsed.extras):
        return text
    return re.sub(r"\s*\[[^\]]*\]", f"[{','.join(kept)}]" if kept else "", text, count=1)
