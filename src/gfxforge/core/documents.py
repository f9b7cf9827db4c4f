"""YAML files, parsed once at the edge into checked, frozen models."""

import copy
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text

MAX_DEPTH = 32


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


M = TypeVar("M", bound=BaseModel)


class _BoundedComposer(Composer):
    nesting = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        opens = isinstance(event, events.CollectionStartEvent)
        # A few nested aliases expand to gigabytes.
        if isinstance(event, events.AliasEvent):
            problem, fix = "YAML aliases are not supported", "Write the value out, or quote it."
        elif opens and self.nesting == MAX_DEPTH:
            problem, fix = f"nested deeper than the limit of {MAX_DEPTH}", "Flatten it."
        else:
            self.nesting += opens
            node = super().compose_node(parent, index)
            self.nesting -= opens
            return node
        raise ComposerError(problem=problem, problem_mark=event.start_mark, note=fix)


def yaml_parser() -> YAML:
    # ruamel's parser in C refuses a URL in a flow sequence, which conda's own files may have.
    parser = YAML(typ="safe", pure=True)
    parser.Composer = _BoundedComposer
    return parser


def read_yaml(path: Path) -> Any:
    try:
        return copy.deepcopy(_parsed(read_text(path)))
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = error.note if isinstance(error, ComposerError) else None
        raise InputError(f"{path}{line}: {error.problem}.", fix or "Correct the YAML there.") from error
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid YAML: {error}", "Correct the file.") from error


@lru_cache(maxsize=256)
def _parsed(text: str) -> Any:
    return yaml_parser().load(text)


def quoted(text: str) -> str:
    """`text` as a YAML scalar. JSON's ASCII form has surrogates for an emoji, which YAML forbids."""
    unprintable = r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    whole = text.encode(errors="replace").decode()
    return re.sub(unprintable, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(whole, ensure_ascii=False))


def validate(model: type[M], data: Any, origin: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the top level"
        quote = first["type"] == "string_type" and isinstance(first["input"], int | float)
        fix = "Put the value in quotes: YAML reads 3.10 as the number 3.1." if quote else "Correct that entry."
        raise InputError(f"{origin}: {key}: {first['msg']}.", fix) from error


def check_version(data: Any, newest: int, origin: object) -> None:
    version = data.get("version") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{origin} states no format version.", f'Begin it with "version: {newest}".')
    if version > newest:
        raise InputError(f"{origin} has format version {version}; this gfxforge reads {newest}.", "Upgrade gfxforge.")
