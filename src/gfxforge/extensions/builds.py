"""A project's wheel and its audit, kept so that a second `check` of the same files builds nothing."""

import os
import re
import shutil
from pathlib import Path

from pydantic import BaseModel

from gfxforge.audit import audit
from gfxforge.core.files import sha256_of
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_dir, cache_entry
from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import compiled, portability, supplies
from gfxforge.extensions.supplies import Bench
from gfxforge.formats.extract import extract
from gfxforge.matrix import Target
from gfxforge.nvcc import compilers, mirror, presenting
from gfxforge.scaffold import backend

KEPT = 20
# What steers a build without its scripts naming it.
_STEERING = re.compile(
    r"(CMAKE|SKBUILD|SETUPTOOLS|HIPCC|NVCC|TORCH)_\w+|\w*FLAGS|\w*PATH|GFXFORGE_(PRESENT|CONFIG|CUDA)\w+"
)
_SCRIPTS = {".py", ".txt", ".cmake", ".toml", ".cfg", ".build", ".sh", ""}


class FailedBuild(backend.FailedBuild):
    def __init__(self, failure: backend.FailedBuild, compiled: list[str]) -> None:
        super().__init__(failure.message, failure.fix, failure.output)
        self.compiled = compiled


class Build(BaseModel):
    # The wheel's files.
    folder: Path
    # The project's files that were compiled.
    compiled: list[str]
    # Those of the wheel's files that hold kernels, and how many.
    kernels: dict[str, int]
    findings: list[Finding]


def build(source: Path, bench: Bench) -> Build:
    """`source` is left as it is."""
    entry = cache_entry("extensions", "builds", supplies.identity(bench, [_digest(source), *_variables(source)]))
    if not (entry / "build.json").exists():
        with scratch_folder(cache_dir("extensions")) as scratch:
            made = _make(source, bench, scratch.resolve())
            (made.folder.parent / "build.json").write_text(made.model_dump_json())
            shutil.rmtree(entry, ignore_errors=True)
            made.folder.parent.rename(entry)
        for old in sorted(entry.parent.iterdir(), key=lambda kept: kept.stat().st_mtime)[:-KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    entry.touch()
    return Build.model_validate_json((entry / "build.json").read_bytes()).model_copy(update={"folder": entry / "files"})


def _make(source: Path, bench: Bench, scratch: Path) -> Build:
    tree, files = shutil.copytree(source, scratch / "tree", symlinks=True), scratch / "entry/files"
    record = scratch / "compiled"
    variables = {compilers.LINE_TABLES_VARIABLE: "1", mirror.RECORD_VARIABLE: str(record)}
    variables |= {"PYTHONPATH": os.pathsep.join(map(str, bench.python_path))} if bench.python_path else {}
    variables |= {presenting.VARIABLE: "cuda"} if bench.shows_cuda else {}
    try:
        wheel = backend.run(tree, bench.prefix, bench.architecture, "wheel", variables=variables)
    except backend.FailedBuild as failure:
        raise FailedBuild(failure, compiled.files(record, tree)) from None
    extract(wheel, files)
    # The audit gets the files without the metadata, whose CUDA-only requirements are filtered.
    (info,) = files.glob("*.dist-info")
    info.rename(scratch / info.name)
    (files / ".nonempty").touch()
    inspection = audit(files, Target(bench.architecture.name), prefix=bench.prefix, exact=True, kernels=0)
    (scratch / info.name).rename(info)
    return Build(
        folder=files,
        compiled=compiled.files(record, tree),
        kernels={file.path: file.kernels for file in inspection.files if file.kernels},
        findings=[finding for finding in inspection.findings if finding.severity != "note"],
    )


def _digest(source: Path) -> str:
    files = (path for path in sorted(source.rglob("*")) if path.is_file())
    return "\n".join(f"{path.relative_to(source)} {_identity(path)}" for path in files)


def _identity(file: Path) -> str:
    return f"{file.stat().st_size} {file.stat().st_mtime_ns}" if file.is_symlink() else sha256_of(file)


def _variables(source: Path) -> list[str]:
    scripts = "\n".join(map(portability.text_of, portability.files_of(source, _SCRIPTS)))
    named = set(re.findall(r"\b[A-Z]\w+", scripts))
    return [
        f"{name}={value}" for name, value in sorted(os.environ.items()) if name in named or _STEERING.fullmatch(name)
    ]
