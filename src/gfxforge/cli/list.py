from collections.abc import Sequence
from typing import Annotated, Any

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Json
from gfxforge.core.errors import InputError

_COLUMNS = {
    "envs": ("name", "locked", "stacks", "summary"),
    "packages": ("name", "versions", "origin", "stacks"),
    "architectures": ("name", "cards", "wavefront", "level"),
    "stacks": ("name", "rocm", "pytorch", "python", "torchvision", "torchaudio", "triton", "default"),
}


def command(
    kinds: Annotated[
        list[str] | None, typer.Argument(metavar="[KIND]...", help=f"{', '.join(_COLUMNS)}. The default is all.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the envs, packages, architectures and stacks, with this project's own."""
    from gfxforge import matrix
    from gfxforge.envs import inventory

    chosen = list(dict.fromkeys(kind.strip().lower() for kind in kinds or _COLUMNS))
    if unknown := [kind for kind in chosen if kind not in _COLUMNS]:
        raise InputError(f"there is no list of {unknown[0]!r}.", f"Choose from {', '.join(_COLUMNS)}.")
    known = matrix.load()
    lists = {kind: inventory.LISTS[kind](known) for kind in chosen}
    if as_json:
        output.as_json({"version": 1, **lists})
        return
    for place, (kind, rows) in enumerate(lists.items()):
        output.say("\n" * bool(place) + f"{kind}:")
        output.table(_COLUMNS[kind], ([_cell(row[key], list(known.stacks)) for key in _COLUMNS[kind]] for row in rows))


def _cell(value: Any, stacks: Sequence[str]) -> str:
    if isinstance(value, list):
        return "all" if sorted(value) == sorted(stacks) else ", ".join(value) or "-"
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value or "-")
