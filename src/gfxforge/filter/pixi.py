"""pixi.toml, and the same tables under `tool.pixi` in a pyproject.toml."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import tomlkit
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gfxforge.core.errors import InputError
from gfxforge.filter import tables
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import Change, EntryFilter, Role
from gfxforge.filter.tables import table_at
from gfxforge.filter.toml_spans import spans

Keys = tuple[str, ...]

_OUR_TARGETS = ("linux-64", "linux", "unix")
_CUDA = "it keeps pixi from installing where there is no NVIDIA driver"


def filter_pixi(text: Text, entry_filter: EntryFilter, root: Keys = ()) -> str:
    document = tomlkit.parse(text.text.replace("\r\n", "\n"))
    before = tomlkit.dumps(document)
    _Manifest(text, entry_filter, document, root).rewrite()
    after = tomlkit.dumps(document)
    return text.text if after == before else after.replace("\n", text.newline)


class _Manifest:
    def __init__(self, text: Text, entry_filter: EntryFilter, document: Any, root: Keys) -> None:
        self.text, self.entry_filter, self.document, self.root = text, entry_filter, document, root
        self.starts = {span.keys: span.start for span in spans(text.text)}

    def rewrite(self) -> None:
        features, default = self._environment()
        needed = len(self.entry_filter.needed_indexes)
        self._channels(("project",), "required")
        self._channels(("workspace",), "required")
        self._feature((), default)
        for name in self._table("feature"):
            self._feature(("feature", name), name in features)
        if len(self.entry_filter.needed_indexes) > needed and (missing := self.entry_filter.take_missing_indexes()):
            options = table_at(self.document, *self.root).setdefault("pypi-options", tomlkit.table())
            options.setdefault("extra-index-urls", tomlkit.array()).extend(missing)

    def _environment(self) -> tuple[list[str], bool]:
        """The features to list, and whether the default one is among them: `default`'s, or else those for the GPU."""
        environments = {
            name: value if isinstance(value, dict) else {"features": value}
            for name, value in self._table("environments").items()
        }
        features = {name: [*map(str, tables.listed(value.get("features", [])))] for name, value in environments.items()}
        for_gpu = (name for name in environments if any(map(self._is_for_gpu, features[name])))
        name = "default" if "default" in environments else next(for_gpu, "default")
        if name != "default":
            self.entry_filter.found.notes.append(
                f"{self.text.path}: its environment {name!r} is taken, which is for a GPU"
            )
        return features.get(name, []), not environments.get(name, {}).get("no-default-feature")

    def _is_for_gpu(self, feature: str) -> bool:
        return "cuda" in self._table("feature", feature, "system-requirements") or bool(re.match("gpu|cuda", feature))

    def _feature(self, keys: Keys, chosen: bool) -> None:
        self._channels(keys, "required" if chosen else "optional")
        if "cuda" in (system := self._table(*keys, "system-requirements")):
            origin = self._origin(*keys, "system-requirements", "cuda")
            self.entry_filter.found.changes.append(Change(origin, "the system requirement cuda", None, _CUDA, chosen))
            del system["cuda"]
        found = self.entry_filter.found
        before = found.index_url, [*found.index_urls], [*found.find_links], len(found.changes)
        self._indexes((*keys, "pypi-options"))
        if not chosen:
            found.index_url, found.index_urls, found.find_links, noted = before
            found.changes[noted:] = [replace(change, taken=False) for change in found.changes[noted:]]
        for place, ours in self._targets(keys):
            role: Role = "required" if chosen and ours else "optional"
            for kind in ("dependencies", "host-dependencies", "build-dependencies"):
                for name in list(self._table(*place, kind)):
                    self._conda((*place, kind), name, role)
            for name in list(self._table(*place, "pypi-dependencies")):
                self._pypi((*place, "pypi-dependencies"), name, role)

    def _targets(self, keys: Keys) -> Iterator[tuple[Keys, bool]]:
        yield keys, True
        for target in self._table(*keys, "target"):
            yield (*keys, "target", target), target in _OUR_TARGETS

    def _channels(self, keys: Keys, role: Role) -> None:
        channels = self._table(*keys).get("channels", [])
        origin, listed = self._origin(*keys, "channels"), len(self.entry_filter.found.channels)
        if not isinstance(channels, list):
            raise InputError(f"{origin}: channels is not a list.", 'Write it as ["conda-forge"].')
        names = [str(item.get("channel") if isinstance(item, dict) else item) for item in channels]
        dropped = [index for index, name in enumerate(names) if not self.entry_filter.source(name, origin, "channel")]
        for index in reversed(dropped):
            del channels[index]
        if dropped and not channels and keys[0] != "feature":
            channels.append("conda-forge")
        if role == "optional":
            del self.entry_filter.found.channels[listed:]

    def _indexes(self, keys: Keys) -> None:
        options = self._table(*keys)
        if old := options.get("index-url"):
            if not (new := self.entry_filter.source(str(old), self._origin(*keys, "index-url"), "main")):
                del options["index-url"]
            elif new != old:
                options["index-url"] = new
        olds = [*map(str, tables.listed(options.get("extra-index-urls", [])))]
        news = [self.entry_filter.source(url, self._origin(*keys, "extra-index-urls"), "extra") for url in olds]
        if news != olds:
            options["extra-index-urls"] = [url for url in dict.fromkeys(news) if url]
        links = [link for link in tables.listed(options.get("find-links", [])) if isinstance(link, dict)]
        origin = self._origin(*keys, "find-links")
        kept = [
            link
            for link in links
            if self.entry_filter.source(str(link.get("url") or link.get("path")), origin, "links")
        ]
        if kept != links:
            options["find-links"] = kept

    def _conda(self, keys: Keys, name: str, role: Role) -> None:
        origin, fields = self._origin(*keys, name), self._fields(keys, name)
        if {"path", "git", "url"} & fields.keys():
            left_out = f"{origin}: {name} is not from a channel, and is left out of a lock"
            self.entry_filter.found.warnings.append(left_out)
            self.entry_filter.found.notes += [left_out] * (role == "required")
            return
        version, build = "".join(str(fields.get("version", "*")).split()), str(fields.get("build", ""))
        old = f"{fields['channel']}::" if "channel" in fields else ""
        old += f"{name} {version} {build}".strip().removesuffix(" *")
        if (new := self.entry_filter.conda(old, origin, role)) == old:
            return
        if not (match := new and re.fullmatch(r"([\w.-]+)(?:=([^=]+)(?:=(.+))?|(.*))", new)):
            del self._table(*keys)[name]
            return
        bounds = f"=={match[2]}" if match[3] else f"{match[2]}.*" if match[2] else match[4] or "*"
        self._put(keys, name, match[1], {"version": bounds} | ({"build": match[3]} if match[3] else {}))

    def _pypi(self, keys: Keys, name: str, role: Role) -> None:
        origin, fields = self._origin(*keys, name), self._fields(keys, name)
        old = tables.requirement(name, fields, str(fields.get("version", "")).strip().removeprefix("*"))
        new = self.entry_filter.pypi(old, origin, role, editable=bool(fields.get("editable")))
        if new is None:
            del self._table(*keys)[name]
            return
        changed = dict(fields)
        if "index" in fields and role == "required":
            self.entry_filter.bind(name, str(fields["index"]))
        if (
            "index" in fields
            and (index := self.entry_filter.source(str(fields["index"]), origin, "explicit")) != fields["index"]
        ):
            del changed["index"]
            if index:  # an entry's own index does not serve what that package needs, such as Triton
                self.entry_filter.seen_indexes.discard(index.rstrip("/"))
                self.entry_filter.needed_indexes.append(index)
        if new != old:
            requirement = Requirement(new)
            changed = {"version": str(requirement.specifier) or "*"}
            changed |= {"extras": sorted(requirement.extras)} if requirement.extras else {}
            self._put(keys, name, requirement.name, changed)
        elif changed != fields:
            self._put(keys, name, name, changed or {"version": "*"})

    def _fields(self, keys: Keys, name: str) -> dict[str, Any]:
        value = self._table(*keys)[name]
        if isinstance(value, str):
            return {"version": str(value)}
        if not isinstance(value, dict):
            raise InputError(f"{self._origin(*keys, name)}: {name} has no version.", f'Write it as {name} = "*".')
        return dict(value.items())

    def _put(self, keys: Keys, old: str, new: str, fields: dict[str, Any]) -> None:
        table, value = self._table(*keys), tomlkit.inline_table()
        value.update(fields)
        if canonicalize_name(new) != canonicalize_name(old):
            del table[old]
            if tables.entry_named(table, new) is not None:
                return
            old = new
        table[old] = fields["version"] if list(fields) == ["version"] else value

    def _table(self, *keys: str) -> dict[str, Any]:
        return table_at(self.document, *self.root, *keys)

    def _origin(self, *keys: str) -> str:
        place = (*self.root, *keys)
        inside = (start for found, start in self.starts.items() if found[: len(place)] == place)
        return self.text.origin(self.starts.get(place) or next(inside, 0))
