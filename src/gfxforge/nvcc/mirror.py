"""A translated copy of a source file and of the project's headers that it reaches. The originals are left alone."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..hipcc.workspace import Workspace
from . import translation, vectors
from .names import Names

FOLDER = "translated"
# The top of the project, for code that is compiled as it is imported. Its files are then named from there.
PROJECT_VARIABLE = "GFXFORGE_PROJECT"
# A file to which each source is added as it is compiled, with its include folders.
RECORD_VARIABLE = "GFXFORGE_COMPILED_FILES"
_WARP_HEADERS = {"half": "warp_of_32.h", "whole": "warp_of_wavefront.h", "unknown": "warp_of_unknown_size.h"}
_FOR_OTHERS_CODE = re.compile(r"(third|3rd)[-_]?party|extern(als?)?|vendor(ed)?|_?deps|glm|eigen3?", re.IGNORECASE)


@dataclass(frozen=True)
class Unit:
    source: Path
    folders: Sequence[Path]
    texts: dict[Path, str]
    # All of it, without comments.
    code: str

    @classmethod
    def read(cls, source: Path, folders: Sequence[Path], forced: Sequence[Path] = ()) -> "Unit":
        """`folders` are the project's include folders. Conditions are ignored: a header too many does no harm."""
        texts: dict[Path, str] = {}
        waiting = [*forced, source]
        while waiting:
            if (path := waiting.pop()) not in texts:
                texts[path] = path.read_text("utf-8-sig", errors="surrogateescape")
                includes = translation.INCLUDE.findall(texts[path])
                waiting += filter(None, (_find(name, mark == '"', path, folders) for _, mark, name in includes))
        return cls(source, folders, texts, "\n".join(map(translation.without_comments, texts.values())))

    def is_vendored(self, path: Path) -> bool:
        apart = path.parent.relative_to(os.path.commonpath([path.parent, self.source.parent]))
        return any(map(_FOR_OTHERS_CODE.fullmatch, apart.parts))

    @property
    def knows_rocm(self) -> bool:
        """That a library which it carries does, as GLM does, says nothing of its own kernels."""
        own = (text for path, text in self.texts.items() if not self.is_vendored(path))
        return any(translation.knows_rocm(translation.without_comments(text)) for text in own)


@dataclass(frozen=True)
class Mirror:
    workspace: Workspace
    knows_rocm: bool

    @property
    def root(self) -> Path:
        return self.workspace.root / FOLDER / ("rocm" if self.knows_rocm else "cuda")

    def place(self, path: Path) -> Path:
        top = (self.workspace.root / "src").readlink()
        inside = path.is_relative_to(top)
        return self.root / ("src" if inside else "root") / path.relative_to(top if inside else "/")

    def original(self, name: str) -> str:
        for folder, top in (("src", (self.workspace.root / "src").readlink()), ("root", Path("/"))):
            if Path(name).is_relative_to(self.root / folder):
                return str(top / Path(name).relative_to(self.root / folder)).removesuffix(".unit" + Path(name).suffix)
        return name

    def write(self, unit: Unit, names: Names, for_gpu: bool, rocm_home: Path) -> Path:
        """Returns the file to compile."""
        for folder in unit.folders:
            self.place(folder).mkdir(parents=True, exist_ok=True)
        for path, text in unit.texts.items():
            copy = self.place(path)
            if not copy.exists():
                _write(copy, self._translated(path, text, unit, names))
        if record := os.environ.get(RECORD_VARIABLE):
            with Path(record).open("a") as file:
                file.write(json.dumps([str(path) for path in (unit.source, *unit.folders)]) + "\n")
        prelude = self._runtime_headers(unit) if for_gpu else ""
        if not self.knows_rocm and vectors.has_own_arithmetic(unit.code):
            prelude = vectors.without_arithmetic(rocm_home) + prelude
        if not prelude:
            return self.place(unit.source)
        main = self.place(unit.source).with_name(f"{unit.source.name}.unit{unit.source.suffix}")
        _write(main, prelude + self.place(unit.source).read_text(errors="surrogateescape"))
        return main

    def _runtime_headers(self, unit: Unit) -> str:
        """nvcc includes the runtime's header unasked."""
        headers = ["hip_runtime.h", "gfxforge/intrinsics.h"]
        if not self.knows_rocm:
            headers.append(f"gfxforge/{_WARP_HEADERS[translation.warp_of(unit.code)]}")
            headers += ["gfxforge/half.h"] if "half" in unit.code else []
            headers += ["gfxforge/bfloat16.h"] if "bfloat16" in unit.code.replace("kBFloat16", "") else []
        return "".join(f"#include <hip/{header}>\n" for header in headers)

    def _translated(self, path: Path, text: str, unit: Unit, names: Names) -> str:
        def is_own(name: str, quoted: bool) -> bool:
            return _find(name, quoted, path, unit.folders) is not None

        tops = [Path(os.environ.get(PROJECT_VARIABLE) or path), (self.workspace.root / "src").readlink()]
        name = next((path.relative_to(top) for top in tops if top in path.parents), path)
        line = f"#line 1 {json.dumps(str(name), ensure_ascii=False)}\n"
        rocm = self.knows_rocm or (unit.is_vendored(path) and translation.knows_rocm(text))
        return line + translation.translate(text, names, rocm, is_own)


def _find(name: str, quoted: bool, includer: Path, folders: Sequence[Path]) -> Path | None:
    candidates = (
        Path(os.path.normpath(folder / name)) for folder in ([includer.parent] if quoted else []) + [*folders]
    )
    return next((path for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113 - no name raises


def _write(path: Path, text: str) -> None:
    """Other compilers of the build may be reading or writing the same copy."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", errors="surrogateescape", dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)
