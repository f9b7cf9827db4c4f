"""pyproject.toml: the standard lists, and those of uv, PDM, Hatch and Poetry."""

import json
import re
import tomllib
from typing import Any

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.documents import MAX_DEPTH
from gfxforge.core.errors import InputError
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter, Role
from gfxforge.filter.requirements import include
from gfxforge.filter.toml_spans import ITEM, Span, spans

# Keys joined with "/"; * is any one key.
_LISTS: dict[str, Role] = {
    "project/dependencies": "required",
    "project/optional-dependencies/*": "optional",
    "dependency-groups/*": "optional",
    "build-system/requires": "optional",
    "tool/uv/constraint-dependencies": "constraint",
    "tool/uv/override-dependencies": "optional",
    "tool/uv/dev-dependencies": "optional",
    "tool/pdm/dev-dependencies/*": "optional",
    "tool/hatch/envs/*/dependencies": "optional",
    "tool/hatch/envs/*/extra-dependencies": "optional",
}
_POETRY = ("tool/poetry/dependencies/*", "tool/poetry/dev-dependencies/*", "tool/poetry/group/*/dependencies/*")
_FILES = ("tool/setuptools/dynamic/dependencies/file", "tool/setuptools/dynamic/optional-dependencies/*/file")
_INDEXES = (
    "tool/uv/index/url",
    f"tool/uv/index/{ITEM}/url",
    "tool/uv/index-url",
    f"tool/uv/extra-index-url/{ITEM}",
    "tool/poetry/source/url",
    "tool/pdm/source/url",
)


def filter_pyproject(text: Text, sieve: EntryFilter) -> str:
    found = _spans(text)
    poetry = _Poetry(text, sieve, found)
    for span in found:
        role = next((role for keys, role in _LISTS.items() if _under(span.keys, f"{keys}/{ITEM}")), None)
        if role:
            _requirement(text, span, sieve, role)
        elif _under(span.keys, *_LISTS) and not isinstance(span.value, list):
            raise InputError(f"{text.origin(span.start)}: {span.keys[-1]} is not a list.", 'Write it as ["a", "b"].')
        elif _under(span.keys, *_INDEXES) and isinstance(span.value, str):
            _index(text, span, sieve)
        elif _under(span.keys, *_FILES):
            role = "required" if span.keys[3] == "dependencies" else "optional"
            for name in _listed(span.value):
                include(str(name), text.origin(span.start), sieve, role, inline=False)
        elif _under(span.keys, *_POETRY):
            poetry.dependency(span)
    poetry.finish()
    return text.result()


def _spans(text: Text) -> list[Span]:
    too_deep = InputError(f"{text.path}: nested deeper than the limit of {MAX_DEPTH}.", "Flatten it.")
    try:
        tomllib.loads(text.text)
        found = spans(text.text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        raise InputError(
            f"{text.path}:{line[1] if line else len(text.starts)}: {cause}.", "Correct the TOML."
        ) from None
    except RecursionError:
        raise too_deep from None
    if any(len(span.keys) > MAX_DEPTH for span in found):
        raise too_deep
    return found


def _under(keys: tuple[str, ...], *patterns: str) -> bool:
    candidates = (parts for pattern in patterns if len(parts := pattern.split("/")) == len(keys))
    return any(all(part in ("*", key) for part, key in zip(parts, keys, strict=True)) for parts in candidates)


def _put(text: Text, span: Span, new: str | None) -> None:
    if new is None:
        text.remove_item(span.start, span.end)
    elif new != span.value.strip():
        literal = "'" not in new and (text.text[span.start] == "'" or '"' in new)
        text.replace(span.start, span.end, f"'{new}'" if literal else json.dumps(new, ensure_ascii=False))


def _requirement(text: Text, span: Span, sieve: EntryFilter, role: Role) -> None:
    value, origin = span.value, text.origin(span.start)
    if isinstance(value, str):
        # PDM lists editable installs as pip's options, and Hatch has {root:uri}.
        if not (span.keys[0] == "tool" and re.match(r"-e |\{", value)):
            _put(text, span, sieve.pypi(value.strip(), origin, role))
    elif not (isinstance(value, dict) and "include-group" in value):
        raise InputError(f"{origin}: this item is not text.", "Put the requirement in quotes.")


def _index(text: Text, span: Span, sieve: EntryFilter) -> None:
    origin = text.origin(span.start)
    new = sieve.source(span.value, origin, "extra")
    if new or span.keys[-1] == ITEM:
        _put(text, span, new)
    else:
        change = sieve.found.changes.pop()
        sieve.found.warnings.append(f"{origin}: remove this index, and what names it, by hand: {change.reason}")


class _Poetry:
    """Poetry's tables, in which a dependency is a key and its extras list such keys."""

    def __init__(self, text: Text, sieve: EntryFilter, found: list[Span]) -> None:
        self.text, self.sieve, self.spans = text, sieve, found
        self.present = {self._place(span.keys) for span in found if _under(span.keys, *_POETRY)}
        self.renamed: dict[str, str | None] = {}

    def dependency(self, span: Span) -> None:
        name, value = span.keys[-1], span.value
        variants = [item if isinstance(item, dict) else {"version": item} for item in _listed(value)]
        if name == "python" or span.key_start is None:
            return
        self.sieve.found.complete = False
        old = [_as_requirement(name, variant) for variant in variants]
        new = [self.sieve.pypi(entry, self.text.origin(span.start), "optional") for entry in old]
        if new == old:
            return
        kept = [
            (variant, Requirement(rewritten)) for variant, rewritten in zip(variants, new, strict=True) if rewritten
        ]
        new_name = kept[0][1].name if kept else None
        self.renamed[canonicalize_name(name)] = new_name
        place = self._place((*span.keys[:-1], new_name or name))
        if not new_name or (place != self._place(span.keys) and place in self.present):
            self.text.remove_item(span.key_start, span.end)
            return
        self.present.add(place)
        values = [_as_value(variant, requirement, name) for variant, requirement in kept]
        key_end = span.key_start + len(self.text.text[span.key_start : span.start].rpartition("=")[0].rstrip())
        if place != self._place(span.keys):
            self.text.replace(
                max(span.key_start, self.text.text.rfind(".", 0, key_end - len(name)) + 1), key_end, new_name
            )
        self.text.replace(span.start, span.end, f"[{', '.join(values)}]" if isinstance(value, list) else values[0])

    def finish(self) -> None:
        for span in self.spans:
            if _under(span.keys, f"tool/poetry/extras/*/{ITEM}") and isinstance(span.value, str):
                _put(self.text, span, self.renamed.get(canonicalize_name(span.value), span.value))
            elif _under(span.keys, *(f"{table}/version" for table in _POETRY)):
                self._warn_of_table(span)

    def _warn_of_table(self, span: Span) -> None:
        name = span.keys[-2]
        if self._place(span.keys[:-1]) not in self.present:
            verdict = self.sieve.rules.verdict(name, "pypi", str(span.value))
            if verdict.action != "keep":
                origin = self.text.origin(span.start)
                self.sieve.found.warnings.append(f"{origin}: change the table of {name} by hand: {verdict.reason}")

    @staticmethod
    def _place(keys: tuple[str, ...]) -> tuple[str, ...]:
        return (*keys[:-1], canonicalize_name(keys[-1]))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_requirement(name: str, variant: dict[str, Any]) -> str:
    """As much of a Poetry dependency as the rules look at: its name, its extras and a pinned build."""
    extras = f"[{','.join(map(str, _listed(variant['extras'])))}]" if variant.get("extras") else ""
    pinned = re.search(r"\d[\w.]*\+[\w.]+", str(variant.get("version", "")))
    return name + extras + (f" @ {variant['url']}" if "url" in variant else f"=={pinned[0]}" if pinned else "")


def _as_value(variant: dict[str, Any], new: Requirement, name: str) -> str:
    table = {key: value for key, value in variant.items() if key != "extras"}
    same = canonicalize_name(new.name) == canonicalize_name(name)
    if not same or new.specifier or ("url" in table and not new.url):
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
