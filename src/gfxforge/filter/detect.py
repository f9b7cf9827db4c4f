"""Which format a dependency file has, by its name and what it holds."""

import re
from collections.abc import Callable
from typing import Any

from gfxforge.core.errors import InputError
from gfxforge.filter import conda_list
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter
from gfxforge.filter.environment import filter_environment
from gfxforge.filter.pixi import filter_pixi
from gfxforge.filter.pyproject import filter_pyproject
from gfxforge.filter.requirements import filter_requirements
from gfxforge.filter.setup_cfg import filter_setup_cfg
from gfxforge.filter.tables import table_at
from gfxforge.filter.toml_spans import read_toml
from gfxforge.filter.uv_lock import filter_uv_lock

Format = Callable[[Text, EntryFilter], str]

KNOWN = "requirements.txt, environment.yml, pyproject.toml, setup.cfg, pixi.toml and uv.lock"
_OTHERS = re.compile(r"pipfile.*|dockerfile.*|makefile|.*\.(json|md|rst|ipynb|sh|ini|def|nix|xml|html|csv)")


def format_of(text: Text) -> Format:
    name, suffix = text.path.name.lower(), text.path.suffix.lower()
    if suffix in (".yml", ".yaml"):
        return filter_environment
    if suffix == ".cfg":
        if name == "setup.cfg" or re.search(r"(?m)^\[(metadata|options)", text.text):
            return filter_setup_cfg
    elif suffix == ".toml" or (suffix == ".lock" and re.search(r"(?m)^(\[\[package]]|version = \d)", text.text)):
        if found := _toml_format(name, read_toml(text)):
            return found
    elif suffix == ".lock" and re.match(r"\s*(\{|version:)", text.text):
        pass
    elif not _OTHERS.fullmatch(name) and not re.search(r"(?m)^@EXPLICIT", text.text):
        return conda_list.filter_conda_list if conda_list.HEADER.search(text.text) else filter_requirements
    raise InputError(
        f"{text.path} is in no format that gfxforge knows.",
        f"It reads {KNOWN}. For another tool's lockfile, give the file that it was made from.",
    )


def _toml_format(name: str, data: dict[str, Any]) -> Format | None:
    if isinstance(data.get("version"), int) and ("requires-python" in data or isinstance(data.get("package"), list)):
        return filter_uv_lock if name == "uv.lock" or "requires-python" in data else None
    if name == "pixi.toml" or any("channels" in table_at(data, key) for key in ("workspace", "project")):
        return filter_pixi
    if name == "pyproject.toml" or {"project", "build-system", "dependency-groups", "tool"} & data.keys():
        return filter_pyproject
    return None
