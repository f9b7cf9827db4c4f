"""Keeps the `[dependencies]` of a project's pixi.toml equal to a lock, so that `pixi run` runs in that lock."""

import os
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, write_text
from gfxforge.envs.spec import Env
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.pins.lockfile import Lock
from gfxforge.pins.variants import EVERYWHERE


def synchronise(env: Env, lock: Lock) -> None:
    if path := out_of_step(env, lock):
        document = _read(path)
        table = tomlkit.table()
        table.add(tomlkit.comment(f"Written by `gfxforge lock {env.name}`. Add to envs/{env.path.name}, not here."))
        for name, fields in _dependencies(env, lock).items():
            table[name] = inline(fields)
        document["dependencies"] = table
        write_text(path, tomlkit.dumps(document))


def out_of_step(env: Env, lock: Lock) -> Path | None:
    """The env's manifest, if it has one and that differs from the lock."""
    if not env.file.pixi:
        return None
    path = Path(os.path.normpath(env.path.parent / env.file.pixi))
    # A bundled env's manifest is that of gfxforge's own checkout.
    if not env.path.is_relative_to(Path.cwd().resolve() / "envs"):
        return None
    return path if _read(path).unwrap().get("dependencies") != _dependencies(env, lock) else None


def inline(fields: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(fields)
    return table


def _dependencies(env: Env, lock: Lock) -> dict[str, dict[str, str]]:
    pins = lock.pins.get(EVERYWHERE)
    if not pins or pins.pypi or any(pin.channel != CONDA_FORGE for pin in pins.conda):
        raise InputError(
            f"{env.path}: `pixi` is for an env with `gpu: false` and nothing but conda-forge's packages.",
            "Use `gfxforge export --format pixi` for any other.",
        )
    return {pin.name: {"version": f"=={pin.version}", "build": pin.build, "sha256": pin.sha256} for pin in pins.conda}


def _read(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(path))
    except TOMLKitError as error:
        raise InputError(f"{path}: {error}.", "Correct the TOML there.") from None
