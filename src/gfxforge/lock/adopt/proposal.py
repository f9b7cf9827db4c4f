"""The env that `init` writes."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.envs.spec import FORMAT, NAME, Env, EnvFile
from gfxforge.matrix import Stack

# In a project with several, the first says most about what it needs.
USUAL_FILES = (
    "pixi.toml",
    *(f"{stem}.{suffix}" for stem in ("environment", "env", "conda") for suffix in ("yml", "yaml")),
    "requirements.txt",
    "pyproject.toml",
    "setup.cfg",
    "uv.lock",
    "setup.py",
)


@dataclass(frozen=True)
class Line:
    text: str
    why: str


@dataclass
class Proposal:
    name: str
    files: Sequence[Path]
    stack: Stack
    architectures: Sequence[str]
    why_this_stack: str = ""
    # Each by the name that `overrides.key` gives.
    conda: dict[str, Line] = field(default_factory=dict)
    pip: dict[str, Line] = field(default_factory=dict)
    overrides: dict[str, Line] = field(default_factory=dict)
    exclude: dict[str, Line] = field(default_factory=dict)
    accept_cpu: dict[str, Line] = field(default_factory=dict)
    glibc: Line | None = None
    as_of: Line | None = None
    chosen: dict[str, str] = field(default_factory=dict)  # the versions that its last dry run took
    warnings: list[str] = field(default_factory=list)
    failure: GfxforgeError | None = None  # what `lock` will fail with

    @property
    def path(self) -> Path:
        return Path("envs", f"{self.name}.yaml")

    def env(self) -> Env:
        lists = {key: tuple(line.text for line in lines) for key, lines in self._lists().items()}
        values = {key: line.text for key, line in self._values().items()}
        return Env(self.name, self.path.absolute(), EnvFile.model_validate(lists | values), None)

    def render(self) -> str:
        lines = ["# Written by `gfxforge init`, and yours to edit. Then run `gfxforge lock`.", f"version: {FORMAT}"]
        for key, items in self._lists().items():
            lines += [f"{key}:", *map(_item, items)] if items else []
        lines += [f"{key}: {_item(line).removeprefix('  - ')}" for key, line in self._values().items()]
        return "\n".join([*lines, ""])

    def accept(self, name: str, for_cpu: str) -> None:
        self.accept_cpu[name] = Line(name, f"it is CUDA-only, and {for_cpu} takes its place, which runs on the CPU")

    def decisions(self) -> Iterator[str]:
        for name, line in self.overrides.items():
            taken = f" -> {self.chosen[name]}" if name in self.chosen and "==" not in line.text else ""
            yield f"overrides: {line.text}{taken} ({line.why})"
        for verb in ("exclude", "conda", "pip", "accept_cpu"):
            yield from (f"{verb}: {line.text} ({line.why})" for line in self._lists()[verb] if line.why)
        yield from (f"{key}: {line.text} ({line.why})" for key, line in self._values().items())

    def _values(self) -> dict[str, Line]:
        return {key: line for key, line in (("glibc", self.glibc), ("as_of", self.as_of)) if line}

    def _lists(self) -> dict[str, list[Line]]:
        folder = self.path.parent.resolve()
        return {
            "requirements": [
                Line(os.path.relpath(file.parent.resolve() / file.name, folder), "") for file in self.files
            ],
            "stacks": [Line(self.stack.name, f"PyTorch {self.stack.pytorch}, Python {self.stack.python}")],
            "architectures": [Line(name, "") for name in self.architectures],
            "conda": [*self.conda.values()],
            "pip": [*self.pip.values()],
            "overrides": [*self.overrides.values()],
            "exclude": [*self.exclude.values()],
            "accept_cpu": [*self.accept_cpu.values()],
        }


def _item(line: Line) -> str:
    plain = re.fullmatch(r"([a-z_]|\.\./)[\w./<>=!~,*+-]*", line.text, re.ASCII) and line.text not in (
        "null",
        "true",
        "false",
    )
    comment = "".join(character if character.isprintable() else " " for character in line.why)
    return f"  - {line.text if plain else json.dumps(line.text, ensure_ascii=False)}" + f"  # {comment}" * bool(comment)


def name_for(given: str | None) -> str:
    """By default the folder's name."""
    if given is None:
        name = re.sub(r"[^a-z0-9_.-]+", "-", Path.cwd().name.lower()).strip("_.-")[:64]
        return re.sub(r"\.ya?ml$", "", name) if name not in ("", "rules") else "project"
    name = given.strip().lower()
    if not NAME.fullmatch(name) or name == "rules" or name.endswith((".yaml", ".yml")):
        raise InputError(f"{given!r} cannot name an env.", "Use up to 64 letters, digits, '-', '_' and '.'.")
    return name


def find_files(folder: Path) -> list[Path]:
    return [folder / name for name in USUAL_FILES if (folder / name).is_file()]
