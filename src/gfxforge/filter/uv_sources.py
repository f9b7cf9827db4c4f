"""`[tool.uv.sources]`: where a project takes some of its requirements from."""

import json
from dataclasses import replace
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gfxforge.filter import tables
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import Change, EntryFilter
from gfxforge.filter.tables import table_at
from gfxforge.filter.toml_spans import Span
from gfxforge.recipes.vendor.layer import applies

_WHY = "ROCm PyTorch needs it, and uv takes from an explicit index only what is named for it"


def redirect(data: dict[str, Any], entry_filter: EntryFilter) -> None:
    """Lists a requirement with the repository, URL or folder that it comes from: PyPI may have another of its name."""
    sources = table_at(data, "tool", "uv", "sources")
    for position, entry in enumerate(entry_filter.found.pypi):
        named = tables.listed(tables.entry_named(sources, entry.name or ""))
        source = next((source for source in named if _places_it(source, entry_filter)), None)
        if source and entry.name and not entry.url:
            asked = Requirement(entry.text)
            line = tables.requirement(
                entry.name, source | {"extras": sorted(asked.extras)}, "", str(asked.marker or "")
            )
            quiet = EntryFilter(entry_filter.rules)
            quiet.pypi(line, entry.origin, editable=bool(source.get("editable")))
            # A wheel that is built for CUDA gives way to the release that was asked for.
            if quiet.found.pypi and quiet.found.pypi[0].url:
                entry_filter.found.pypi[position] = replace(quiet.found.pypi[0], base=entry.base)


def _places_it(source: Any, entry_filter: EntryFilter) -> bool:
    if not isinstance(source, dict) or not {"git", "url", "path"} & source.keys() or {"extra", "group"} & source.keys():
        return False
    try:
        return "marker" not in source or applies(Requirement(f"any; {source['marker']}"), entry_filter.rules.stack)
    except InvalidRequirement:
        return False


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
