"""One run of a compiler that makes one file, through ccache."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import depfiles, kept_headers, openmp, record
from .arguments import Arguments
from .programs import attempt
from .toolkit import Toolkit
from .workspace import Workspace

_SHAPING_THE_RESULT = "compiling invocation openmp preamble precompiled preprocessed record repeated"


@dataclass(frozen=True)
class PassProgram:
    """What ccache runs on a miss, so that a build that is all hits preprocesses and precompiles nothing."""

    # Under the prefix.
    path: str = "rocm/bin/gfx-compile-pass"
    # Its own files, beside the driver's, on which its results depend.
    files: Sequence[Path] = ()
    # For the record: the options of nvcc that were translated.
    translated_options: Sequence[str] = ()

    @property
    def identity(self) -> str:
        files = [
            *(Path(__file__).with_name(f"{name}.py") for name in _SHAPING_THE_RESULT.split()),
            openmp.SOURCE,
            *self.files,
        ]
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


STOCK = PassProgram()


def compile_pass(toolkit: Toolkit, command: list[str], source: Path, output: Path, program: PassProgram) -> list[str]:
    """Compiles `source` to `output`, and returns the files that were read."""
    depfile, launcher = output.with_suffix(".d"), toolkit.prefix / program.path
    command = [*command, "-c", str(source.absolute())]
    # Depend mode never runs the preprocessor, which takes a second on PyTorch's headers.
    settings = {
        "CCACHE_DEPEND": "1",
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_COMPILERCHECK": f"string:{toolkit.identity} {program.identity}",
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime,locale",
        "CCACHE_PREFIX": launcher.name,
        "PATH": os.pathsep.join([str(launcher.parent), os.environ.get("PATH", os.defpath)]),
    }
    if workspace := Workspace.current():
        command = workspace.neutral(command)
        settings["CCACHE_COMPILERCHECK"] += f" {workspace.prefers_clang} {workspace.precompiles_for_gcc}"
    if folder := _cache_folder():
        command = [toolkit.program("ccache"), *command]
        settings |= {"CCACHE_DIR": str(folder), kept_headers.VARIABLE: str(folder / "precompiled")}
    else:
        command = [str(launcher), *command]
    outcome = attempt([*command, "-MD", "-MF", depfile, "-o", output], workspace.root if workspace else None, settings)
    named = record.conclude(outcome, command[-1], program.translated_options)
    if workspace:
        workspace.announce(named, command)
    return workspace.actual(depfiles.read(depfile)) if workspace else depfiles.read(depfile)


def write_depfile(arguments: Arguments, dependencies: Iterable[str]) -> None:
    if arguments.wants_depfile:
        path = Path(arguments.depfile or arguments.object_file.with_suffix(".d"))
        depfiles.write(path, arguments.depfile_target or str(arguments.object_file), dependencies)


def _cache_folder() -> Path | None:
    """None where there is nowhere to write, as on a compute node with a read-only home."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gfxforge")
    folder = Path(os.environ.get("CCACHE_DIR") or Path(os.environ.get("GFXFORGE_CACHE") or home, "ccache"))
    try:
        folder = folder.expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) and not os.environ.get("CCACHE_DISABLE") else None
