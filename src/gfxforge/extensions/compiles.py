"""What the compilers recorded of a build, or of code that was compiled as the tests ran."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from gfxforge.hipcc import hip, record, workspace
from gfxforge.nvcc import compilers
from gfxforge.scaffold.sources import code_lines, text_of


class Help(BaseModel):
    """Something that the CUDA layer did, and that AMD's tools would not have."""

    model_config = ConfigDict(frozen=True)

    kind: str
    file: str
    line: int  # 0 for a whole file
    text: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Compiles(BaseModel):
    """Files are named from the top of the project, where they are in it."""

    sources: list[str] = []
    # The first and last of each run of lines that the preprocessor kept.
    live: dict[str, list[tuple[int, int]]] = {}
    help: list[Help] = []
    # The output of each compile that failed.
    errors: list[str] = []

    @classmethod
    def read(cls, file: Path, tree: Path) -> Self:
        def named(path: str) -> str:
            return os.path.relpath(path, tree) if Path(path).is_relative_to(tree) else path

        found = cls()
        # A compiler that is killed can cut the last line short.
        for entry in map(json.loads, file.read_bytes().split(b"\n")[:-1] if file.exists() else ()):
            if "CMakeFiles" not in Path(entry["source"]).parts:  # where CMake tries what the compilers can do
                found.add(
                    cls(
                        sources=[named(entry["source"])],
                        live={named(path): runs for path, runs in entry["live"].items()},
                        help=[Help(**item | {"file": named(item["file"])}) for item in entry["help"]],
                        errors=[entry["errors"].replace(f"{tree}/", "")] if entry["errors"] else [],
                    )
                )
        return found

    def add(self, other: "Compiles") -> None:
        self.sources += [source for source in other.sources if source not in self.sources]
        for name, runs in other.live.items():
            self.live[name] = sorted({*self.live.get(name, ()), *runs})
        self.help = list(dict.fromkeys([*self.help, *other.help]))
        self.errors += other.errors

    @property
    def has_gpu_sources(self) -> bool:
        return any(name.endswith((".cu", ".hip")) for name in self.sources)

    def live_code(self, tree: Path) -> Iterator[tuple[str, list[str]]]:
        """Each of the project's files, line for line, without its comments and what no compile saw."""
        for name, runs in sorted(self.live.items()):
            if not Path(name).is_absolute() and (tree / name).is_file():
                kept = {number for first, last in runs for number in range(first, last + 1)}
                lines = enumerate(code_lines(text_of(tree / name)), 1)
                yield name, [line if number in kept else "" for number, line in lines]


def variables(file: Path, tree: Path, stock: bool) -> dict[str, str]:
    """Under these the compilers write to `file`, and the machine code has its source lines."""
    common = {record.VARIABLE: str(file), hip.LINE_TABLES_VARIABLE: "1", compilers.PROJECT_VARIABLE: str(tree)}
    # Under pip it is GCC that has the last word on a .cpp file.
    as_under_pip = {workspace.HOST_COMPILER_VARIABLE: "gcc", "GFXFORGE_CUDA_COMPAT": "0"}
    return common | (as_under_pip if stock else {"GFXFORGE_CUDA_COMPAT": "1"})
