"""pyproject.toml: the standard lists, and those of uv, PDM, Hatch, Poetry and pixi."""

import re

from gfxforge.core.errors import InputError
from gfxforge.filter import poetry, uv_sources
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role
from gfxforge.filter.pixi import filter_pixi
from gfxforge.filter.requirements import include
from gfxforge.filter.tables import listed, table_at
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
            _index(text, span, entry_filter)
        elif under(span.keys, *_FILES):
            role = "required" if span.keys[3] == "dependencies" else "optional"
            for name in listed(span.value):
                include(str(name), text.origin(span.start), entry_filter, role, inline=False)
        elif under(span.keys, *poetry.TABLES):
            tables.dependency(span)
        elif span.keys == ("project", "requires-python"):
            entry_filter.requires_python(str(span.value), text.origin(span.start))
    tables.finish()
    uv_sources.redirect(data, entry_filter)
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


def _index(text: Text, span: Span, entry_filter: EntryFilter) -> None:
    origin = text.origin(span.start)
    new = entry_filter.source(span.value, origin, "extra")
    if new or span.keys[-1] == ITEM:
        put(text, span, new)
    else:
        change = entry_filter.found.changes.pop()
        entry_filter.found.warnings.append(f"{origin}: remove this index, and what names it, by hand: {change.reason}")
