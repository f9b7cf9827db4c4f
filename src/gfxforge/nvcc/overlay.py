"""Translated copies of the project's files, which clang reads in place of the originals and under their names."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..hipcc.workspace import HERE, Workspace
from .names import Names
from .translation import Change, translate

FOLDER = "translated"


@dataclass(frozen=True)
class Overlay:
    """Names are as a compiler in the workspace has them."""

    workspace: Workspace
    names: Names

    @property
    def options(self) -> list[str]:
        return ["-ivfsoverlay", f"{FOLDER}/overlay.json"]

    @staticmethod
    def copy_of(name: str) -> str:
        return f"{FOLDER}/files{Path(HERE['PWD'], name)}"

    def translated(self) -> set[str]:
        """The files that a compiler which starts now will find translated."""
        index = self.workspace.root / FOLDER / "index"
        return set(index.read_text(errors="surrogateescape").split("\n")) if index.exists() else set()

    def add(self, names: Iterable[str]) -> None:
        folder = self.workspace.root / FOLDER
        (folder / "contents").mkdir(parents=True, exist_ok=True)
        with (folder / "index").open("a", errors="surrogateescape") as index:
            fcntl.flock(index, fcntl.LOCK_EX)
            if not (folder / "overlay.json").exists():
                (folder / "overlay.json").write_text(json.dumps(_description()))
            for name in set(names) - self.translated():
                contents, copy = self._contents(name), self.workspace.root / self.copy_of(name)
                if not contents.exists():
                    text = (self.workspace.root / name).read_bytes().decode("utf-8-sig", "surrogateescape")
                    result = translate(text, self.names)
                    contents.write_bytes(result.text.encode(errors="surrogateescape"))
                    contents.with_suffix(".json").write_text(json.dumps(result.changes))
                copy.parent.mkdir(parents=True, exist_ok=True)
                if not copy.exists():
                    # `#pragma once` goes by the file, whichever of its paths an #include takes.
                    copy.hardlink_to(contents)
                index.write(f"{name}\n")

    def changes(self, name: str) -> list[Change]:
        return list(map(Change._make, json.loads(self._contents(name).with_suffix(".json").read_bytes())))

    def _contents(self, name: str) -> Path:
        key = hashlib.sha256(os.fsencode((self.workspace.root / name).resolve())).hexdigest()
        return self.workspace.root / FOLDER / "contents" / key


def _description() -> dict[str, object]:
    """clang takes no overlay of the root itself, so each folder there has its own."""
    tops = sorted({Path(HERE["PWD"]).parts[1], *os.listdir("/")})  # noqa: PTH208 - it looks at none of them
    roots = [{"type": "directory-remap", "name": f"/{top}", "external-contents": f"files/{top}"} for top in tops]
    return {"version": 0, "use-external-names": False, "overlay-relative": True, "roots": roots}
