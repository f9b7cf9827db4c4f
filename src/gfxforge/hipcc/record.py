"""What `gfxforge check` learns of each compile: one line of JSON in the file that GFXFORGE_COMPILED_FILES names."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from .preprocessed import Preprocessed
from .programs import Outcome
from .workspace import Workspace

VARIABLE = "GFXFORGE_COMPILED_FILES"
# A pass writes its facts among its diagnostics, which ccache keeps with the object.
_MARK = "gfxforge-facts: "


class Help(NamedTuple):
    """Something that the CUDA layer did, and PyTorch's hipify would not have."""

    kind: str
    file: str
    line: int
    text: str


def facts(unit: Preprocessed, given: Iterable[Help], folder: Path = Path()) -> str:
    known = {"source": unit.source, "live": unit.live_lines(folder), "help": list(given)}
    return f"{_MARK}{json.dumps(known)}\n"


def conclude(outcome: Outcome, source: str, options: Iterable[str] = ()) -> str:
    """Records a compile or a link, with nvcc's `options` that were translated for it, and shows its diagnostics.

    Returns the source as the project knows it.
    """
    workspace = Workspace.current()

    def actual(name: str) -> str:
        return os.path.abspath(workspace.actual([name])[0] if workspace else name)  # noqa: PTH100 - it drops `..`

    lines = outcome.said.splitlines(keepends=True)
    said = "".join(line for line in lines if not line.startswith(_MARK))
    said = workspace.readable(said) if workspace else said
    known = [json.loads(line.removeprefix(_MARK)) for line in lines if line.startswith(_MARK)]
    for found in known or [{"source": source, "live": {}, "help": []}] * bool(outcome.status):
        helps = [*map(Help._make, found["help"]), *(Help("option", found["source"], 0, word) for word in options)]
        add(
            source=actual(found["source"]),
            live={actual(name): runs for name, runs in found["live"].items()},
            help=[item._replace(file=actual(item.file))._asdict() for item in helps],
            errors=said if outcome.status else "",
        )
    Outcome(outcome.status, said).show()
    return str(known[0]["source"]) if known else source


def add(**entry: Any) -> None:
    if path := os.environ.get(VARIABLE):
        # One write, as other compilers of the build add to it too.
        with Path(path).open("ab", buffering=0) as file:
            file.write(f"{json.dumps({'live': {}, 'help': [], 'errors': ''} | entry)}\n".encode())
