"""A project's wheel and its audit, kept so that a second `check` of the same files builds nothing."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from gfxforge import __version__
from gfxforge.audit import audit
from gfxforge.core.files import sha256_of, write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_dir, cache_entry
from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import compiles
from gfxforge.extensions.compiles import Compiles
from gfxforge.formats.extract import extract
from gfxforge.matrix import Architecture, Target
from gfxforge.pins.lockfile import digest
from gfxforge.scaffold import backend
from gfxforge.scaffold.sources import files_of, text_of

KEPT = 20
# What steers a build without its scripts naming it.
_STEERING = re.compile(r"(CMAKE|SKBUILD|SETUPTOOLS|HIPCC|NVCC|TORCH)_\w+|\w*FLAGS|\w*PATH|GFXFORGE_(CONFIG|HOST)\w+")
_SCRIPTS = {".py", ".txt", ".cmake", ".toml", ".cfg", ".build", ".sh", ""}


class Build(BaseModel):
    # The wheel's files.
    folder: Path
    compiles: Compiles
    # Those of the wheel's files that hold kernels, and how many. One that two sources instantiate counts once.
    kernels: dict[str, int]
    findings: list[Finding]


@dataclass(frozen=True)
class Failure:
    error: backend.FailedBuild
    compiles: Compiles


@dataclass(frozen=True)
class Builder:
    """`source` is left as it is."""

    source: Path
    prefix: Path
    architecture: Architecture
    stock: bool

    def build(self) -> Build | Failure:
        entry = self._entry("build")
        if not (entry / "build.json").exists():
            with scratch_folder(cache_dir("extensions")) as scratch:
                made = self._make(scratch.resolve())
                if isinstance(made, Failure):
                    return made
                (made.folder.parent / "build.json").write_text(made.model_dump_json())
                shutil.rmtree(entry, ignore_errors=True)
                made.folder.parent.rename(entry)
            kept = sorted(entry.parent.glob("*/build.json"), key=lambda path: path.stat().st_mtime)
            for old in kept[:-KEPT]:
                shutil.rmtree(old.parent, ignore_errors=True)
        (entry / "build.json").touch()
        build = Build.model_validate_json((entry / "build.json").read_bytes())
        return build.model_copy(update={"folder": entry / "files"})

    def lists_gpu_sources(self) -> bool:
        """Whether its setup.py would compile any. Nothing is compiled to find out."""
        entry, listed = self._entry("answer"), False
        if not entry.exists():
            with scratch_folder(cache_dir("extensions")) as scratch, suppress(backend.FailedBuild):
                tree = shutil.copytree(self.source, scratch.resolve() / "tree", symlinks=True)
                listed = backend.describe(tree, self.prefix, self.architecture, self.stock).lists_gpu_sources
            write_text(entry, str(listed))
        return entry.read_text() == "True"

    def _entry(self, kind: str) -> Path:
        files = [(str(path.relative_to(self.source)), _identity(path)) for path in _files(self.source)]
        inputs = [__version__, kind, str(self.prefix), self.stock, files, _variables(self.source)]
        return cache_entry("extensions", f"{kind}s", digest(inputs)[:16])

    def _make(self, scratch: Path) -> Build | Failure:
        tree, record = shutil.copytree(self.source, scratch / "tree", symlinks=True), scratch / "compiles"
        variables = compiles.variables(record, tree, self.stock)
        try:
            wheel = backend.run(tree, self.prefix, self.architecture, "wheel", self.stock, variables)
        except backend.FailedBuild as error:
            return Failure(error, Compiles.read(record, tree))
        files = scratch / "entry/files"
        extract(wheel, files)
        # The audit gets the files without the metadata, whose CUDA-only requirements are filtered.
        (info,) = files.glob("*.dist-info")
        info.rename(scratch / info.name)
        (files / ".nonempty").touch()
        inspection = audit(files, Target(self.architecture.name), prefix=self.prefix, exact=True)
        (scratch / info.name).rename(info)
        return Build(
            folder=files,
            compiles=Compiles.read(record, tree),
            kernels={file.path: len(file.worst) for file in inspection.files if file.kernels},
            findings=[finding for finding in inspection.findings if finding.severity != "note"],
        )


def _files(source: Path) -> list[Path]:
    return [path for path in sorted(source.rglob("*")) if path.is_file()]


def _identity(file: Path) -> str:
    """A link stands for a file that is too large to read for this."""
    return f"{file.stat().st_size} {file.stat().st_mtime_ns}" if file.is_symlink() else sha256_of(file)


def _variables(source: Path) -> list[str]:
    named = set(re.findall(r"\b[A-Z]\w+", "\n".join(map(text_of, files_of(source, _SCRIPTS)))))
    return [
        f"{name}={value}" for name, value in sorted(os.environ.items()) if name in named or _STEERING.fullmatch(name)
    ]
