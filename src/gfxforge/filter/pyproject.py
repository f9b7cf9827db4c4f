"""pyproject.toml: the standard lists, and those of uv, PDM, Hatch, Poetry and pixi."""

import re
from dataclasses import replace
from typing import Any

from packaging.requirements import Requirement

from gfxforge.core.errors import InputError
from gfxforge.filter import poetry, uv_sources
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role, SourceKind
from gfxforge.filter.pixi import filter_pixi
from gfxforge.filter.requirements import include
from gfxforge.filter.tables import listed, table_at, tables_in
from gfxforge.filter.toml_spans import ITEM, Span, put, read_toml, spans, under

# Keys joined with "/"; * is any one key.
_LISTS: dict[str, Role] = {
    "project/dependencies": "required",
    "project/optional-dependencies/*": "optional",
    "dependency-groups/*": "optional",
    "build-system/requires": "optional",
    "tool/uv/constraint-dependencies": "constraint",
    "tool/uv/override-dependencies": "override",
    "tool/uv/dev-dependencies": "optional",
    "tool/pdm/dev-dependencies/*": "optional",
    "tool/hatch/envs/*/dependencies": "optional",
    "tool/hatch/envs/*/extra-dependencies": "optional",
}
_FILES = ("tool/setuptools/dynamic/dependencies/file", "tool/setuptools/dynamic/optional-dependencies/*/file")
_INDEXES = (
    "tool/uv/index/url",
    f"tool/uv/index/{ITEM}/url",
    "tool/uv/index-url",
    f"tool/uv/extra-index-url/{ITEM}",
    "tool/poetry/source/url",
    "tool/pdm/source/url",
    f"tool/uv/find-links/{ITEM}",
)


def filter_pyproject(text: Text, entry_filter: EntryFilter) -> str:
    data, found = read_toml(text), spans(text.text)
    tables, items = poetry.Poetry(text, entry_filter, found, data), []
    for span in found:
        role = next((role for keys, role in _LISTS.items() if under(span.keys, f"{keys}/{ITEM}")), None)
        if role:
            _requirement(text, span, entry_filter, role)
            items.append(span)
        elif under(span.keys, *_LISTS) and not isinstance(span.value, list):
            raise InputError(f"{text.origin(span.start)}: {span.keys[-1]} is not a list.", 'Write it as ["a", "b"].')
        elif under(span.keys, *_INDEXES) and isinstance(span.value, str):
            _index(text, span, data, entry_filter)
        elif under(span.keys, *_FILES):
            role = "required" if span.keys[3] == "dependencies" else "optional"
            for name in listed(span.value):
                include(str(name), text.origin(span.start), entry_filter, role, inline=False)
        elif under(span.keys, *poetry.TABLES):
            tables.dependency(span)
        elif span.keys == ("project", "requires-python"):
            entry_filter.requires_python(str(span.value), text.origin(span.start))
    tables.finish()
    uv_sources.note(text, data, entry_filter)
    _follow_places(entry_filter)
    uv_sources.add_what_torch_needs(text, data, found, items, entry_filter)
    if table_at(data, "tool", "pixi"):
        return filter_pixi(Text(text.result(), text.path), entry_filter, ("tool", "pixi"))
    return text.result()


def _requirement(text: Text, span: Span, entry_filter: EntryFilter, role: Role) -> None:
    value, origin = span.value, text.origin(span.start)
    if isinstance(value, str):
        # PDM lists editable installs as pip's options, and Hatch has {root:uri}.
        if not (span.keys[0] == "tool" and re.match(r"-e |\{", value)):
            put(text, span, entry_filter.pypi(value.strip(), origin, role))
    elif not (isinstance(value, dict) and "include-group" in value):
        raise InputError(f"{origin}: this item is not text.", "Put the requirement in quotes.")


def _follow_places(entry_filter: EntryFilter) -> None:
    """Lists a requirement with the repository, URL or folder that it comes from: PyPI may have another of its name."""
    found = entry_filter.found
    for position, entry in enumerate(found.pypi):
        place = next((place for place in found.placed if place.name == entry.name), None)
        if place and place.url and not entry.url:
            asked = Requirement(entry.text)
            extras = f"[{','.join(sorted(asked.extras))}]" if asked.extras else ""
            named = "://" in place.url or place.url.startswith("$")
            url = place.url if named else place.url + extras
            line = (f"{entry.name}{extras} @ {url}" if named else url) + f" ; {asked.marker}" * bool(asked.marker)
            found.pypi[position] = replace(place, text=line, url=url, origin=entry.origin)


def _kind(key: str, table: dict[str, Any]) -> SourceKind:
    """What uv, Poetry or PDM means by an index."""
    if table.get("explicit") or table.get("priority") == "explicit":
        return "explicit"
    if key == "find-links" or table.get("format") == "flat" or table.get("type") == "find_links":
        return "links"
    replaces_pypi = table.get("default") or table.get("priority") == "default" or table.get("name") == "pypi"
    return "main" if key == "index-url" or replaces_pypi else "extra"


def _index(text: Text, span: Span, data: dict[str, Any], entry_filter: EntryFilter) -> None:
    origin = text.origin(span.start)
    declared = tables_in(table_at(data, *span.keys[:2]).get(span.keys[2]))
    table = next((table for table in declared if table.get("url") == span.value), {})
    new = entry_filter.source(span.value, origin, _kind(span.keys[2], table), str(table.get("name", "")))
    for name in (str(name) for name in listed(table.get("include_packages", [])) if "*" not in str(name)):
        entry_filter.bind(name, span.value, flat=table.get("type") == "find_links")
    if new or span.keys[-1] == ITEM:
        put(text, span, new)
    else:
        change = entry_filter.found.changes.pop()
        entry_filter.found.warnings.append(f"{origin}: remove this index, and what names it, by hand: {change.reason}")
