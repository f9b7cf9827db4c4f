"""Poetry's tables, in which a dependency is a key and its extras list such keys."""

import json
import re
from typing import Any

import tomlkit
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gfxforge.filter import tables
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role
from gfxforge.filter.toml_spans import ITEM, Span, put, under

MAIN = "tool/poetry/dependencies/*"
TABLES = (MAIN, "tool/poetry/dev-dependencies/*", "tool/poetry/group/*/dependencies/*")


class Poetry:
    def __init__(self, text: Text, entry_filter: EntryFilter, found: list[Span], data: dict[str, Any]) -> None:
        self.text, self.entry_filter, self.spans, self.data = text, entry_filter, found, data
        self.present = {_place(span.keys) for span in found if under(span.keys, *TABLES)}
        self.renamed: dict[str, str | None] = {}

    def dependency(self, span: Span) -> None:
        name, value = span.keys[-1], span.value
        if name == "python":
            self.entry_filter.requires_python(bounds(str(value)), self.text.origin(span.start))
        if name == "python" or span.key_start is None:
            return
        variants = _variants(value)
        old = [_as_requirement(name, variant) for variant in variants]
        new = [self._sift(span.keys, variant, self.text.origin(span.start)) for variant in variants]
        if new == old:
            return
        kept = [
            (variant, Requirement(rewritten)) for variant, rewritten in zip(variants, new, strict=True) if rewritten
        ]
        new_name = kept[0][1].name if kept else None
        self.renamed[canonicalize_name(name)] = new_name
        place = _place((*span.keys[:-1], new_name or name))
        if not new_name or (place != _place(span.keys) and place in self.present):
            self.text.remove_item(span.key_start, span.end)
            return
        self.present.add(place)
        values = [_as_value(variant, requirement, name) for variant, requirement in kept]
        key_end = span.key_start + len(self.text.text[span.key_start : span.start].rpartition("=")[0].rstrip())
        if place != _place(span.keys):
            self.text.replace(
                max(span.key_start, self.text.text.rfind(".", 0, key_end - len(name)) + 1), key_end, new_name
            )
        self.text.replace(span.start, span.end, f"[{', '.join(values)}]" if isinstance(value, list) else values[0])

    def finish(self) -> None:
        own_tables: dict[tuple[str, ...], Span] = {}
        for span in self.spans:
            if under(span.keys, f"tool/poetry/extras/*/{ITEM}") and isinstance(span.value, str):
                put(self.text, span, self.renamed.get(canonicalize_name(span.value), span.value))
            elif under(span.keys[:-1], *TABLES) and _place(span.keys[:-1]) not in self.present:
                own_tables.setdefault(span.keys[:-1], span)
        for keys, span in own_tables.items():
            origin, noted = self.text.origin(span.start), len(self.entry_filter.found.changes)
            for variant in _variants(tables.table_at(self.data, *keys[:-1])[keys[-1]]):
                if self._sift(keys, variant, origin) != _as_requirement(keys[-1], variant):
                    reason = self.entry_filter.found.changes[noted].reason
                    self.entry_filter.found.warnings.append(
                        f"{origin}: change the table of {keys[-1]} by hand: {reason}"
                    )

    def _sift(self, keys: tuple[str, ...], variant: dict[str, Any], origin: str) -> str | None:
        # Beside `project.dependencies`, Poetry's table only says more about those.
        main = under(keys, MAIN) and "dependencies" not in tables.table_at(self.data, "project")
        pythons = bounds(str(variant.get("python", "")))
        here = str(variant.get("platform", "linux")) == "linux" and self.entry_filter.allows_python(pythons)
        if here and under(keys, MAIN):
            self._note_source(keys[-1], variant, origin, listed=main and not variant.get("optional"))
        role: Role = "required" if main and here and not variant.get("optional") else "optional"
        return self.entry_filter.pypi(
            _as_requirement(keys[-1], variant), origin, role, editable=bool(variant.get("develop"))
        )

    def _note_source(self, name: str, variant: dict[str, Any], origin: str, *, listed: bool) -> None:
        if not listed and {"git", "url", "path"} & variant.keys():
            self.entry_filter.place(name, _as_requirement(name, variant), origin, editable=bool(variant.get("develop")))
        wanted = str(variant.get("source", "pypi")).lower()
        sources = tables.tables_in(tables.table_at(self.data, "tool", "poetry").get("source"))
        source = next((source for source in sources if str(source.get("name")).lower() == wanted), {})
        if "source" in variant and "url" in source:
            self.entry_filter.bind(name, str(source["url"]), wanted)
        elif wanted != "pypi":
            cause = f"{origin}: {name} is to come from the source {wanted!r}, which is not defined"
            self.entry_filter.found.lost[canonicalize_name(name)] = cause


def bounds(constraint: str) -> str:
    """Poetry's version constraint as a specifier. Of alternatives, which a specifier cannot hold, the last is taken."""
    parts = re.findall(r"([<>=!^~]*)\s*v?(\d[\w.*+!-]*)", constraint.rpartition("|")[2])
    return ",".join(_bound(operator, version) for operator, version in parts)


def _bound(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    if "+" in version:
        return f"=={version}"
    numbers = [int(number) for number in re.split(r"[^\d.]", version)[0].strip(".").split(".")]
    nonzero = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
    place = nonzero if operator == "^" else min(1, len(numbers) - 1)
    return f">={version.removesuffix('.*')},<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"


def _place(keys: tuple[str, ...]) -> tuple[str, ...]:
    return (*keys[:-1], canonicalize_name(keys[-1]))


def _variants(value: Any) -> list[dict[str, Any]]:
    return [item if isinstance(item, dict) else {"version": item} for item in tables.listed(value)]


def _as_requirement(name: str, variant: dict[str, Any]) -> str:
    return tables.requirement(name, variant, bounds(str(variant.get("version", ""))), str(variant.get("markers", "")))


def _as_value(variant: dict[str, Any], new: Requirement, name: str) -> str:
    table = {key: value for key, value in variant.items() if key != "extras"}
    same = canonicalize_name(new.name) == canonicalize_name(name)
    if not same or not _means(str(table.get("version", "")), new.specifier) or ("url" in table and not new.url):
        kept = {
            key: value for key, value in table.items() if key not in ("version", "url") and (same or key != "source")
        }
        table = {"version": str(new.specifier) or "*"} | kept
    table |= {"extras": sorted(new.extras)} if new.extras else {}
    if list(table) == ["version"]:
        return json.dumps(table["version"])
    inline = tomlkit.inline_table()
    inline.update(table)
    return inline.as_string()


def _means(constraint: str, specifier: SpecifierSet) -> bool:
    try:
        return SpecifierSet(bounds(constraint)) == specifier
    except InvalidSpecifier:
        return False
