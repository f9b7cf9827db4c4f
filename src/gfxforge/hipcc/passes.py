"""One run of a compiler that makes one file, through ccache."""

import os
from collections.abc import Iterable
from pathlib import Path

from . import depfiles, kept_headers
from .arguments import Arguments
from .programs import run
from .toolkit import Toolkit
from .workspace import Workspace


def compile_pass(toolkit: Toolkit, command: list[str], source: Path, output: Path) -> list[str]:
    """Compiles `source` to `output`, and returns the files that were read."""
    depfile = output.with_suffix(".d")
    command = [*command, "-c", str(source.absolute())]
    # Depend mode never runs the preprocessor, which takes over a second on PyTorch's headers.
    settings = {
        "CCACHE_DEPEND": "1",
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_COMPILERCHECK": f"string:{toolkit.identity}",
        "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime,locale",
        # ccache runs this on a miss only, so a build that is all hits precompiles nothing.
        "CCACHE_PREFIX": "gfx-compile-pass",
        "PATH": os.pathsep.join([str(toolkit.rocm_home / "bin"), os.environ.get("PATH", os.defpath)]),
    }
    if workspace := Workspace.current():
        command = workspace.neutral(command)
        settings["CCACHE_COMPILERCHECK"] += f" {workspace.precompiles_for_gcc}"
    if folder := _cache_folder():
        command = [toolkit.program("ccache"), *command]
        settings |= {"CCACHE_DIR": str(folder), kept_headers.VARIABLE: str(folder / "precompiled")}
    else:
        command = ["gfx-compile-pass", *command]
    run([*command, "-MD", "-MF", depfile, "-o", output], workspace.root if workspace else None, settings)
    if workspace:
        workspace.announce(command)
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
