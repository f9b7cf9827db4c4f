"""The activation script of a prefix, and commands that run after it."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

SCRIPT = "bin/gfx-activate"
# Python puts ~/.local before a prefix, so a torch there would hide the locked one. Its name makes this file the last.
LOCK_FIRST = "zz-gfxforge-lock-first.pth"
_REORDER = "import site, sys; sys.path.sort(key=site.getusersitepackages().__eq__)\n"


def write(folder: Path, final: Path | None) -> None:
    """Without `final`, the path at which the prefix will lie, the script finds that out and moves the prefix there."""
    text = Path(__file__).with_name("activate.sh").read_text().replace("@PREFIX@", str(final or ""))
    (folder / SCRIPT).parent.mkdir(exist_ok=True)
    (folder / SCRIPT).write_text(text, encoding="utf-8")
    for site in folder.glob("lib/python3.??*/site-packages"):
        (site / LOCK_FIRST).write_text(_REORDER)


def activated(prefix: Path, command: Sequence[str | Path]) -> list[str | Path]:
    """Packages' scripts are written for bash. They see none of the words, and may not print into a result."""
    script = 'gfx_activate() { . "$gfx_file"; }; gfx_file=$1; shift; gfx_activate >&2 </dev/null; exec "$@"'
    return [shutil.which("bash") or "/bin/sh", "-c", script, "gfxforge", prefix / SCRIPT, *command]


def in_shell(prefix: Path, shell: str, interactive: bool) -> list[str | Path]:
    """bash is activated after the user's .bashrc, which may put another Python first. Other shells inherit it."""
    if not (interactive and Path(shell).name == "bash"):
        return activated(prefix, [shell])
    script, prompt = shlex.quote(str(prefix / SCRIPT)), shlex.quote(f"({prefix.name}) ")
    start = f"[ -f ~/.bashrc ] && . ~/.bashrc; . {script}; PS1={prompt}$PS1"
    return [shell, "-c", 'exec "$0" --rcfile <(printf %s "$1") -i', shell, start]
