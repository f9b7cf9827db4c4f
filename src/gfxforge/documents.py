"""YAML files, parsed once at the edge into checked, frozen models."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scanner import ScannerError

from gfxforge.errors import InputError
from gfxforge.files import read_text

MAX_DEPTH = 32


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


M = TypeVar("M", bound=BaseModel)


def read_yaml(path: Path) -> Any:
    text = read_text(path)
    try:
        try:
            return _load(text, path, pure=False)
        except ScannerError:
            # The quick parser, in C, refuses a URL in a flow sequence, which conda's own files may have.
            return _load(text, path, pure=True)
    except MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}.", "Correct the YAML there.") from error
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid YAML: {error}", "Correct the file.") from error


def _load(text: str, path: Path, *, pure: bool) -> Any:
    depth = 0
    for event in YAML(typ="safe", pure=pure).parse(text):
        where = f"{path}:{event.start_mark.line + 1}"
        # A few nested aliases expand to gigabytes.
        if isinstance(event, events.AliasEvent):
            raise InputError(f"{where}: YAML aliases are not supported.", "Write the value out, or quote it.")
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_DEPTH}.", "Flatten it.")
    return YAML(typ="safe", pure=pure).load(text)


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
