"""A file that several modules list is compiled once, where their macros and folders make no difference to it."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from .invocation import PREPROCESSOR_OPTIONS, Invocation
from .preprocessed import Code, Preprocessed
from .programs import Outcome
from .workspace import Workspace


def compile_once(
    workspace: Workspace, invocation: Invocation, unit: Preprocessed, output: Path, compile_it: Callable[[], Outcome]
) -> Outcome:
    """Calls `compile_it`, unless the build has had the same preprocessed text with the same other options."""
    names = [Path(source).name for source in workspace.sources]
    # Each HIP object has an ID of its own in its symbols, so no two are the same.
    if invocation.is_hip or names.count(Path(unit.files[0]).name) < 2:
        return compile_it()
    settings = invocation.without(*PREPROCESSOR_OPTIONS).words
    # Debug information of this level holds the command line's macros too.
    digest = hashlib.sha256(repr(invocation.words if {"-g3", "-ggdb3"} & set(settings) else settings).encode())
    for part in unit.parts:
        text = repr(part) if isinstance(part, Code) else "".join([*part.files, *part.texts])
        digest.update(text.encode(errors="surrogateescape"))
    kept = workspace.root / "objects" / f"{digest.hexdigest()}.o"
    kept.parent.mkdir(exist_ok=True)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if kept.exists():
            shutil.copyfile(kept, output)
            return Outcome(0)
        if not (outcome := compile_it()).status:
            Path(shutil.copyfile(output, kept.with_suffix(".part"))).rename(kept)
        return outcome
