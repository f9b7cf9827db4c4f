"""uv.lock. Its files and hashes are CUDA's, so it is printed as the requirements that it pins."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import BaseModel, Field

from gfxforge.core.documents import validate
from gfxforge.core.errors import InputError
from gfxforge.filter import family
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter
from gfxforge.filter.requirements import index_lines
from gfxforge.filter.toml_spans import read_toml
from gfxforge.net.indexes import is_pypi
from gfxforge.recipes.vendor.layer import applies

FORMAT = 1


class _Need(BaseModel):
    name: str
    version: str | None = None
    source: dict[str, Any] | None = None
    marker: str = ""
    extra: list[str] = Field(default_factory=list)


class _Package(BaseModel):
    name: str
    version: str = ""
    source: dict[str, Any]
    dependencies: list[_Need] = Field(default_factory=list)
    extras: dict[str, list[_Need]] = Field(default_factory=dict, alias="optional-dependencies")

    @property
    def is_root(self) -> bool:
        return "." in (self.source.get("editable"), self.source.get("virtual"))


class _Manifest(BaseModel):
    members: list[str] = Field(default_factory=list)


class _Lock(BaseModel):
    version: int
    python: str = Field("", alias="requires-python")
    package: list[_Package] = Field(default_factory=list)
    manifest: _Manifest = _Manifest()


def filter_uv_lock(text: Text, entry_filter: EntryFilter) -> str:
    lock = validate(_Lock, read_toml(text), text.path)
    if lock.version > FORMAT:
        raise InputError(
            f"{text.path} has uv's format {lock.version}; this gfxforge reads {FORMAT}.",
            "Write its pins out with `uv export`, and use that file.",
        )
    entry_filter.requires_python(lock.python, text.origin(max(text.text.find("requires-python"), 0)))
    starts = {match[1]: match.start() for match in re.finditer(r'(?m)^name = "([^"]+)"', text.text)}
    indexes = Counter(str(package.source["registry"]) for package in lock.package if "registry" in package.source)
    # The user's own index stands for PyPI. In a lock without PyPI, the one that most packages come from does.
    usual = next(filter(is_pypi, indexes), None) or max(indexes, key=indexes.__getitem__, default="")
    main = entry_filter.source(usual, text.origin(0), "main") if "://" in usual and not is_pypi(usual) else None
    lines: list[str] = []
    others: list[str | None] = []
    for package in sorted(_reached(lock, text, entry_filter), key=lambda package: package.name):
        origin = text.origin(starts.get(package.name, 0))
        if line := entry_filter.pypi(_requirement(package), origin, editable="editable" in package.source):
            lines.append(f"-e {line}" if "editable" in package.source else line)
            if (index := str(package.source.get("registry", ""))) and not (index == usual and "://" in index):
                entry_filter.bind(package.name, index, flat="://" not in index)
                others += [entry_filter.source(index, origin, "explicit")] if "://" in index else []
    options = [f"--index-url {main}"] if main and not entry_filter.rules.source(main) else []
    options += [f"--extra-index-url {url}" for url in dict.fromkeys(others) if url]
    head = f"# The pins of {text.path.name} for Linux and Python {entry_filter.rules.stack.python}, made fit for ROCm."
    return "".join(line + text.newline for line in (head, *lines, *options, *index_lines(entry_filter)))


def _reached(lock: _Lock, text: Text, entry_filter: EntryFilter) -> Iterator[_Package]:
    """What the project needs here, without its extras and groups, or what only a CUDA package needs."""
    named = defaultdict(list)
    for package in lock.package:
        named[package.name].append(package)
    roots = [package for package in lock.package if package.is_root]
    roots = roots or [package for package in lock.package if package.name in lock.manifest.members]
    if not roots:
        raise InputError(f"{text.path} has no entry for its own project.", "Write it anew with `uv lock`.")
    # A lock forks by Python, platform and extra. The first fork that holds here decides.
    chosen = {package.name: package for package in roots}
    queue, seen = [(package, "") for package in roots], set()
    while queue:
        package, extra = queue.pop()
        if (package.name, extra) in seen:
            continue
        seen.add((package.name, extra))
        if not extra and not package.is_root and "virtual" not in package.source:
            yield package
        verdict = entry_filter.rules.verdict(package.name, "pypi", package.version)
        if not package.is_root and (verdict.action != "keep" or family.member(package.name, "pypi")):
            continue
        if extra and entry_filter.drops_extra(package.name, extra):
            continue
        for need in package.extras.get(extra, []) if extra else package.dependencies:
            forks = (fork for fork in named[need.name] if need.version in (None, fork.version))
            fork = next((fork for fork in forks if need.source in (None, fork.source)), None)
            if not fork:
                raise InputError(f"{text.path} needs {need.name} and has no entry for it.", "Run `uv lock`.")
            if _holds(need, text, entry_filter):
                queue += [(chosen.setdefault(need.name, fork), name) for name in ("", *need.extra)]


def _holds(need: _Need, text: Text, entry_filter: EntryFilter) -> bool:
    try:
        return not need.marker or applies(Requirement(f"any; {need.marker}"), entry_filter.rules.stack)
    except InvalidRequirement:
        raise InputError(f"{text.path}: {need.marker!r} is not a marker.", "Write it anew with `uv lock`.") from None


def _requirement(package: _Package) -> str:
    source, folder = package.source, package.source.get("subdirectory")
    if git := source.get("git"):
        parts = urlsplit(git)
        folder = next(iter(parse_qs(parts.query).get("subdirectory", ())), None)
        url = f"git+{parts._replace(query='', fragment='').geturl()}@{parts.fragment}"
    elif path := source.get("editable") or source.get("directory") or source.get("path"):
        return os.path.join(".", path)  # noqa: PTH118 (a Path would lose the dot, which marks it as no name)
    elif not (url := source.get("url", "")):
        return f"{package.name}=={package.version}"
    return f"{package.name} @ {url}" + (f"#subdirectory={folder}" if folder else "")
