"""conda's environment.yml, with its `pip:` list."""

import json
import re
from collections.abc import Callable

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from gfxforge.core.documents import read_yaml, yaml_parser
from gfxforge.core.errors import InputError
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter
from gfxforge.filter.requirements import filter_line, index_lines, logical_lines

# From an item's text and origin to the items that take its place, or None if it stays.
Rewrite = Callable[[str, str], list[str] | None]


def filter_environment(text: Text, entry_filter: EntryFilter) -> str:
    def conda(spec: str, origin: str) -> list[str] | None:
        return _outcome(spec, entry_filter.conda(spec, origin))

    def channel(name: str, origin: str) -> list[str] | None:
        return _outcome(name, entry_filter.source(name, origin, "channel"))

    def pip(item: str, origin: str) -> list[str] | None:
        lines = [line for _, _, line in logical_lines(Text(item, text.path))]
        outcomes = [filter_line(line, origin, entry_filter) for line in lines]
        if all(outcome is None for outcome in outcomes):
            return None
        new = (
            written for line, got in zip(lines, outcomes, strict=True) for written in ([line] if got is None else got)
        )
        return [line for _, _, line in logical_lines(Text("\n".join(new), text.path))]

    read_yaml(text.path)  # for its limits and its messages
    root = yaml_parser().compose(text.text)
    sections = {key.value: (key, value) for key, value in root.value} if isinstance(root, MappingNode) else {}
    if "dependencies" not in sections:
        raise InputError(
            f"{text.path}:1: there is no `dependencies` list, so it is in no format that gfxforge knows.",
            "Is it a conda environment file?",
        )
    if "channels" in sections:
        _List(text, *sections["channels"]).rewrite(channel)
    dependencies = _List(text, *sections["dependencies"])
    for item in dependencies.items:
        for key, value in item.value if isinstance(item, MappingNode) else ():
            if key.value == "pip":
                _List(text, key, value).rewrite(pip, lambda: index_lines(entry_filter))
    dependencies.rewrite(conda, mappings=True)
    return text.result()


def _outcome(old: str, new: str | None) -> list[str] | None:
    return None if new == old else [new] if new else []


class _List:
    def __init__(self, text: Text, key: Node, node: Node) -> None:
        if not isinstance(node, SequenceNode) and not str(node.tag).endswith(":null"):
            raise InputError(
                f"{text.origin(key.start_mark.index)}: {key.value} is not a list.", 'Begin items with "- ".'
            )
        self.text, self.key, self.flow = text, key, isinstance(node, SequenceNode) and bool(node.flow_style)
        self.items: list[Node] = node.value if isinstance(node, SequenceNode) else []

    def rewrite(self, rewrite: Rewrite, more: Callable[[], list[str]] = list, *, mappings: bool = False) -> None:
        scalars = [self._scalar(item, mappings) for item in self.items]
        outcomes = [rewrite(scalar.value.strip(), self._origin(scalar)) if scalar else None for scalar in scalars]
        if (added := more()) and scalars[-1]:
            outcomes[-1] = [*([scalars[-1].value] if outcomes[-1] is None else outcomes[-1]), *added]
        for item, scalar, new in zip(self.items, scalars, outcomes, strict=True):
            if scalar and new is not None:
                self._replace(item, scalar, new)
        if self.items and not self.flow and all(new == [] for new in outcomes):
            colon = self.text.text.index(":", self.key.end_mark.index) + 1
            self.text.replace(colon, colon, " []")

    def _origin(self, node: Node) -> str:
        return self.text.origin(node.start_mark.index)

    def _scalar(self, item: Node, mappings: bool) -> ScalarNode | None:
        if isinstance(item, ScalarNode):
            return item if item.value.strip() else None
        if mappings and isinstance(item, MappingNode) and len(item.value) == 1:
            key, value = item.value[0]
            if key.value == "pip":
                return None
            if str(key.value).startswith("sel(") and isinstance(value, ScalarNode):  # micromamba's selectors
                return value
        raise InputError(f"{self._origin(item)}: this item is not text.", "Correct its indentation, or quote it.")

    def _replace(self, item: Node, scalar: ScalarNode, new: list[str]) -> None:
        text, start = self.text, scalar.start_mark.index
        end = start + len(text.text[start : scalar.end_mark.index].rstrip())
        if self.flow and not new:
            text.remove_item(item.start_mark.index, item.end_mark.index)
            return
        dash = text.text.rfind("-", 0, item.start_mark.index)
        if not new:
            text.remove_lines(dash, end)
            return
        between = ", " if self.flow else f"{text.newline}{' ' * (dash - text.line_start(dash))}- "
        written = (text.text[start:end] if spec == scalar.value else self._quoted(spec, scalar.style) for spec in new)
        text.replace(start, end, between.join(written))

    def _quoted(self, value: str, style: str | None) -> str:
        plain = re.fullmatch(r"(\w|--?\w)[ -~]*", value) and not re.search(r":( |$)| #", value)
        if plain and not style and not (self.flow and re.search(r"[\[\]{},:?]", value)):
            return value
        return "'{}'".format(value.replace("'", "''")) if style == "'" else json.dumps(value, ensure_ascii=False)
