"""`[tool.uv.sources]`: where a project takes some of its requirements from."""

import glob
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.filter import tables
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import Change, EntryFilter
from gfxforge.filter.tables import table_at
from gfxforge.filter.toml_spans import Span, read_toml
from gfxforge.recipes.vendor.layer import applies

_WHY = "ROCm PyTorch needs it, and uv takes from an explicit index only what is named for it"


def note(text: Text, data: dict[str, Any], entry_filter: EntryFilter) -> None:
    """Notes each package's index, repository, URL or folder. A workspace's member also has those of its root."""
    root, root_data = _workspace(text.path.absolute().parent, data)
    own = text.path.absolute().parent, data
    indexes = {
        str(index.get("name")): (folder, index)
        for folder, project in ((root, root_data), own)
        for index in tables.tables_in(table_at(project, "tool", "uv").get("index"))
    }
    sources = {
        canonicalize_name(name): (folder, entries)
        for folder, project in ((root, root_data), own)
        for name, entries in table_at(project, "tool", "uv", "sources").items()
    }
    lost = entry_filter.found.lost
    for name, (folder, entries) in sources.items():
        holding = [source for source in tables.tables_in(entries) if _holds(source, entry_filter)]
        # One that is for an extra or a group holds for a package that nothing else asks for.
        plain = [source for source in holding if not {"extra", "group"} & source.keys()]
        source = next(iter(plain if name in entry_filter.written else plain + holding), {})
        origin = text.origin(max(text.text.rfind(f"\n{name} ") + 1, 0))
        if "index" in source:
            folder, index = indexes.get(str(source["index"]), (folder, {}))
            if not (url := str(index.get("url", ""))):
                lost[name] = f"{origin}: {name} is to come from the index {source['index']!r}, which is not defined"
                continue
            location = url if "://" in url or url.startswith("$") else str(folder / url)
            entry_filter.bind(name, location, str(source["index"]), flat=index.get("format") == "flat")
            continue
        if source.get("workspace"):
            if not (member := _member(name, root, root_data)):
                lost[name] = f"{origin}: {name} is to come from the workspace, which has no such member"
                continue
            folder, source = root, {"editable": True} | source | {"path": member}
        if "path" in source and folder != own[0]:
            source = source | {"path": os.path.relpath(folder / str(source["path"]), own[0])}
        if {"git", "url", "path"} & source.keys():
            entry_filter.place(name, tables.requirement(name, source), origin, editable=bool(source.get("editable")))


def _holds(source: dict[str, Any], entry_filter: EntryFilter) -> bool:
    try:
        return "marker" not in source or applies(Requirement(f"any; {source['marker']}"), entry_filter.rules.stack)
    except InvalidRequirement:
        return False


def _project(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    return read_toml(Text(read_text(path), path)) if os.access(path, os.R_OK) else {}


def _members(root: Path, data: dict[str, Any]) -> list[Path]:
    patterns = tables.listed(table_at(data, "tool", "uv", "workspace").get("members", []))
    found = (name for pattern in patterns for name in sorted(glob.glob(str(pattern), root_dir=root)))  # noqa: PTH207
    return [root, *(Path(os.path.normpath(root / name)) for name in found)]


def _workspace(folder: Path, data: dict[str, Any]) -> tuple[Path, dict[str, Any]]:
    """The root of the workspace that the project is a member of, or else the project itself."""
    folder = Path(os.path.normpath(folder))
    for parent in () if table_at(data, "tool", "uv", "workspace") else folder.parents:
        with suppress(InputError):  # a stranger's file further up
            if folder in _members(parent, above := _project(parent)):
                return parent, above
    return folder, data


def _member(name: str, root: Path, data: dict[str, Any]) -> str | None:
    for folder in _members(root, data):
        if canonicalize_name(str(table_at(_project(folder), "project").get("name", ""))) == name:
            return os.path.relpath(folder, root)
    return None


def add_what_torch_needs(
    text: Text, data: dict[str, Any], spans: list[Span], items: list[Span], entry_filter: EntryFilter
) -> None:
    """Gives PyTorch's Triton and ROCm the explicit index that `torch` has. `items` are the requirements' spans."""
    sources = table_at(data, "tool", "uv", "sources")
    indexes = [index for index in tables.listed(table_at(data, "tool", "uv").get("index")) if isinstance(index, dict)]
    ours = {
        index.get("name")
        for index in indexes
        if index.get("explicit") and entry_filter.is_for_pytorch(str(index.get("url")))
    }
    source = next((span for span in spans if span.keys == ("tool", "uv", "sources", "torch")), None)
    chosen = [entry.get("index") for entry in tables.listed(sources.get("torch")) if isinstance(entry, dict)]
    if (
        not source
        or source.key_start is None
        or not ours & set(chosen)
        or "pytorch" not in entry_filter.rules.layer.names
    ):
        return
    packages = entry_filter.rules.layer.plan(["pytorch"], entry_filter.rules.processors)
    needs = [*dict.fromkeys(wheel.name for package in packages for wheel in package.wheels if wheel.name != "torch")]
    parsed = [(span, requirement) for span in items if (requirement := _parsed(span))]
    for span, torch in parsed:
        if canonicalize_name(torch.name) != "torch" or span.keys[0] not in ("project", "dependency-groups"):
            continue
        beside = {canonicalize_name(other.name) for sibling, other in parsed if sibling.keys == span.keys}
        indent = text.text[text.line_start(span.start) : span.start]
        between = ", " if indent.strip() else f",{text.newline}{indent}"
        for name in (name for name in needs if name not in beside):
            line = f"{name}; {torch.marker}" if torch.marker else name
            text.replace(span.end, span.end, between + json.dumps(line.replace('"', "'")))
            entry_filter.found.changes.append(Change(text.origin(span.start), "", name, _WHY))
    # The key may be dotted, and the table inline.
    key, value = text.text[source.key_start : source.start], text.text[source.start : source.end]
    inline = bool(text.text[text.line_start(source.key_start) : source.key_start].strip())
    for name in (name for name in needs if tables.entry_named(sources, name) is None):
        pair = name.join(key.rsplit("torch", 1)) + value
        text.replace(source.key_start, source.key_start, pair + (", " if inline else text.newline))


def _parsed(span: Span) -> Requirement | None:
    try:
        return Requirement(span.value) if isinstance(span.value, str) else None
    except InvalidRequirement:
        return None
