"""Will the loader grant what a library's program headers ask?"""

import shlex
from collections.abc import Iterator

from gfxforge.audit.rules.linkage import loadable
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding

# From this release on, dlopen no longer makes the stack executable.
STRICT_GLIBC = (2, 41)
MOST_NAMED = 8


def executable_stacks(subject: Subject) -> Iterator[Finding]:
    if not (libraries := [binary for binary in loadable(subject) if binary.elf.executable_stack]):
        return
    refused = subject.glibc >= STRICT_GLIBC
    places = [binary.path if subject.kind == "package" else binary.location for binary in libraries]
    yield Finding(
        "executable-stack",
        "error" if refused else "warning",
        f"an executable stack is asked for by {some(binary.path for binary in libraries)}, and glibc 2.41 and later"
        f"{', as here,' if refused else ''} refuse to load such a library.",
        f"patchelf --clear-execstack {shlex.join(places[:MOST_NAMED])}  # or link it again with -Wl,-z,noexecstack",
    )


def misaligned_segments(subject: Subject) -> Iterator[Finding]:
    if broken := [binary.path for binary in loadable(subject) if binary.elf.misaligned]:
        yield Finding.error(
            "misaligned-segment",
            f"a segment of {some(broken)} is not aligned to its page, so glibc refuses to load the file.",
            "Build it again, and strip it before patchelf is run on it, not after.",
        )


RULES = (executable_stacks, misaligned_segments)
