"""What the compiles of one `gfx-build-extension` share: path names, precompiled headers and cores.

Compilers run in the workspace and see the source tree as `src/` and the prefix as `prefix/`. So the cache keys, and
the `__FILE__` strings in the binary, are the same wherever the build runs.
"""

import fcntl
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

VARIABLE = "GFXFORGE_WORKSPACE"
# clang notes its headers by absolute path. Under this name for the workspace, they are found in the next one too.
HERE = {"PWD": "/proc/self/cwd"}
# `gcc` has GCC compile every host file, as it does under pip. Otherwise clang compiles those that it can.
HOST_COMPILER_VARIABLE = "GFXFORGE_HOST_COMPILER"
_LINKS = ("prefix", "src")
_NAMED_FROM_THE_WORKSPACE = re.compile(r"(?m)(^|\bfrom |\bat |error: )(?:\./|\S*/proc/self/cwd/)?src/")
# GCC takes nearly as long to precompile PyTorch's headers as to read them twice.
_FEWEST_FILES_FOR_GCC = 3


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def create(cls, root: Path, source: Path, prefix: Path, jobs: int) -> "Workspace":
        (root / "src").symlink_to(source)
        (root / "prefix").symlink_to(prefix)
        for folder in ("cores", "pch"):
            (root / folder).mkdir()
        for core in range(jobs):
            (root / "cores" / str(core)).touch()
        for name in ("sources", "progress"):
            (root / name).touch()
        return cls(root)

    @classmethod
    def current(cls) -> "Workspace | None":
        return cls(Path(root)) if (root := os.environ.get(VARIABLE)) else None

    def neutral(self, command: list[str]) -> list[str]:
        """`command`, with paths under the source tree and the prefix made relative to the workspace."""
        links = {str((self.root / name).readlink()): name for name in _LINKS} | {str(self.root): "."}
        roots = "|".join(map(re.escape, sorted(links, key=len, reverse=True)))
        # A macro's value may be read at run time, so it stays as it is.
        path = re.compile(rf"^((?:-[^DU][\w-]*=)?)({roots})(?=/|$)")
        return [path.sub(lambda match: match[1] + links[match[2]], word) for word in command]

    def actual(self, names: Iterable[str]) -> list[str]:
        roots = {link: str((self.root / link).readlink()) for link in _LINKS}
        parts = (name.removeprefix("./").partition("/") for name in names)
        return [roots.get(first, first and str(self.root / first)) + slash + rest for first, slash, rest in parts]

    @property
    def sources(self) -> list[str]:
        """The files that the build will compile, once for each module. The build backend lists them, if it can."""
        return (self.root / "sources").read_text().splitlines()

    @staticmethod
    def readable(diagnostics: str) -> str:
        """With the project's files named from its top."""
        return _NAMED_FROM_THE_WORKSPACE.sub(r"\1", diagnostics)

    @property
    def prefers_clang(self) -> bool:
        return os.environ.get(HOST_COMPILER_VARIABLE) != "gcc"

    @property
    def precompiles_for_gcc(self) -> bool:
        files = sum(source.endswith((".cpp", ".cc", ".cxx")) for source in self.sources)
        return not self.prefers_clang and files >= _FEWEST_FILES_FOR_GCC

    def announce(self, source: str, command: Iterable[str]) -> None:
        """Notes that a pass has come to its source file."""
        module = "".join(word.partition("TORCH_EXTENSION_NAME=")[2] for word in command)
        with (self.root / "progress").open("a") as file:
            file.write(f"{module}\t{source}\n")

    def announced(self) -> list[str]:
        """The files reached so far, once for each module."""
        lines = dict.fromkeys((self.root / "progress").read_text().split("\n")[:-1])
        return [line.partition("\t")[2].partition("src/")[2] or line.partition("\t")[2] for line in lines]

    @contextmanager
    def core(self) -> Iterator[None]:
        """Waits for one of the build's cores. A pass that waits for a precompiled header holds none."""
        # Only the first in the queue polls.
        with (self.root / "queue").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            while not (taken := self._free_core()):
                time.sleep(0.05)
        with taken:
            yield

    def _free_core(self) -> TextIO | None:
        for path in (self.root / "cores").iterdir():
            file = path.open("w")
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.close()
            else:
                return file
        return None
