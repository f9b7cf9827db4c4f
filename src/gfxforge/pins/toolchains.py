"""`lockfiles/toolchains.toml`: the conda-forge files that each build or host environment of a recipe is made of."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gfxforge.core.documents import Model, check_version, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.core.paths import layers
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import CondaPin, Word

FILE = "lockfiles/toolchains.toml"
FORMAT = 1
ENVIRONMENTS = ("build", "host")

ToolchainPins = tuple[CondaPin, ...]


@dataclass(frozen=True, order=True)
class Needs:
    """What an environment asks of conda-forge, itself and through our packages in it."""

    specs: tuple[str, ...]
    constraints: tuple[str, ...]

    @property
    def key(self) -> str:
        return lockfile.digest([self.specs, self.constraints])[:8]


@dataclass(frozen=True)
class Toolchain:
    needs: Needs
    ours: tuple[str, ...]
    # None until it is locked or solved.
    pins: ToolchainPins | None


class _Needs(Model):
    specs: tuple[str, ...]
    constraints: tuple[str, ...] = ()


class _Group(Model):
    toolchains: tuple[Word, ...]
    conda: ToolchainPins


class _Document(Model):
    version: int
    toolchain: dict[Word, _Needs] = {}  # noqa: RUF012 (pydantic copies it)
    group: tuple[_Group, ...] = ()


def locked() -> dict[Needs, ToolchainPins]:
    """The bundled pins, with the project's over them."""
    return {needs: pins for path in layers(FILE) for needs, pins in read(path).items()}


def read(path: Path) -> dict[Needs, ToolchainPins]:
    return dict(_parse(read_text(path), path)) if path.exists() else {}


@cache
def _parse(text: str, path: Path) -> Mapping[Needs, ToolchainPins]:
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.", "Restore it, or remove it and run `gfxforge lock`.") from None
    check_version(data, FORMAT, path)
    document = validate(_Document, data, path)
    return {
        Needs(needs.specs, needs.constraints): in_order(
            pin for group in document.group if key in group.toolchains for pin in group.conda
        )
        for key, needs in document.toolchain.items()
    }


def render(toolchains: Mapping[Needs, ToolchainPins]) -> str:
    lines = ["# Written by `gfxforge lock`. A toolchain holds every group that names it.", f"version = {FORMAT}"]
    holders: dict[CondaPin, list[str]] = defaultdict(list)
    for needs, pins in sorted(toolchains.items()):
        lines += ["", f"[toolchain.{needs.key}]", f"specs = {lockfile.toml(needs.specs)}"]
        lines += [f"constraints = {lockfile.toml(needs.constraints)}"] if needs.constraints else []
        for pin in pins:
            holders[pin].append(needs.key)
    groups: dict[tuple[str, ...], list[CondaPin]] = defaultdict(list)
    for pin, keys in holders.items():
        groups[tuple(sorted(keys))].append(pin)
    for group in sorted(groups, key=lambda keys: (-len(keys), keys)):
        lines += ["", "[[group]]", f"toolchains = {lockfile.toml(group)}"]
        lines.append(f"conda = {lockfile.toml(in_order(groups[group]))}")
    return "\n".join([*lines, ""])


def in_order(pins: Iterable[CondaPin]) -> ToolchainPins:
    return tuple(sorted(pins, key=lambda pin: (pin.name, pin.file)))
