"""A file that several modules list is compiled once, where their macros and folders make no difference to it."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from . import depfiles
from .arguments import Arguments
from .programs import run
from .workspace import Workspace


def is_repeated(workspace: Workspace, parsed: Arguments) -> bool:
    """By name, as a translated copy lies elsewhere. Two files of one name only cost a run of the preprocessor each."""
    names = [Path(source).name for source in workspace.sources]
    return bool(parsed.depfile) and any(names.count(Path(source).name) > 1 for source in parsed.sources)


def compile_once(
    workspace: Workspace,
    command: list[str],
    parsed: Arguments,
    settings: list[tuple[str, ...]],
    compile_it: Callable[[], None],
) -> None:
    """Calls `compile_it`, unless the build has had the same preprocessed text with the same `settings`.

    `command` is GCC's, and `settings` are those of its options that matter after the preprocessor.
    """
    assert parsed.depfile
    with workspace.core():
        # The text goes where the object will. It names a precompiled header instead of holding it.
        run([*command, "-E", "-fpch-preprocess", "-w"])
    key = hashlib.sha256(repr(settings).encode() + parsed.object_file.read_bytes()).hexdigest()
    parsed.object_file.unlink()
    kept = workspace.root / "objects" / f"{key}.o"
    kept.parent.mkdir(exist_ok=True)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if kept.exists():
            shutil.copyfile(kept, parsed.object_file)
            depfile = Path(parsed.depfile)
            depfiles.write(depfile, str(parsed.object_file), depfiles.read(depfile))
        else:
            compile_it()
            Path(shutil.copyfile(parsed.object_file, kept.with_suffix(".part"))).rename(kept)
