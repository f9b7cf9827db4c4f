"""Stands in for a library that a test program links to and does not call, where Debian no longer has it."""

from collections.abc import Iterable
from pathlib import Path

from gfxforge.core import process
from gfxforge.core.files import replacing
from gfxforge.formats.elf import read_elf
from gfxforge.validate import interposer


def stand_in(library: Path, functions: str, programs: Iterable[Path], prefix: Path) -> None:
    """It has what `programs` import under names that begin with `functions`. A call of one crashes the test."""
    if library.exists():
        return
    names = {symbol.name for program in programs for symbol in read_elf(program).undefined}
    source = library.with_name(f"{library.name}.c")
    source.write_text(
        "".join(f"void {name}() {{ __builtin_trap(); }}\n" for name in names if name.startswith(functions))
    )
    with replacing(library) as partial:
        process.run([interposer.compiler(prefix), "-shared", "-fPIC", source, "-o", partial]).check()
