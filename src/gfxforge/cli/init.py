import textwrap
from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList
from gfxforge.core.errors import GfxforgeError, InputError


def command(
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="Any file that `filter` reads. The default is the usual one here."),
    ] = None,
    gfx: GfxList = None,
    stack: Annotated[
        str | None, typer.Option("--stack", metavar="STACK", help="By default the usual one, or another that fits.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The env's name. The default is this folder's.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Go by the files alone, and try no choice out.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an env of that name.")] = False,
) -> None:
    """Write envs/NAME.yaml for this project, ready for `lock`. The project's own files stay as they are."""
    from gfxforge import envs, matrix
    from gfxforge.core.files import write_text
    from gfxforge.core.progress import log
    from gfxforge.lock import adopt

    name, given = adopt.name_for(name), list(dict.fromkeys(file.expanduser() for file in files or ()))
    if taken := envs.files([Path("envs")]).get(name):
        if taken.name != f"{name}.yaml" or name not in envs.local_names():
            raise InputError(f"{taken} has the env's name already.", "Give another with --name.")
        if not force:
            raise InputError(f"{taken} exists already.", "Replace it with --force, or give another --name.")
    proposal = adopt.propose(name, given, matrix.load(), gfx or (), stack, resolve=not offline)
    write_text(proposal.path, proposal.render())
    output.say(f"wrote {proposal.path}" + (f", from {', '.join(map(str, proposal.files))}" if proposal.files else ""))
    output.say(f"  stack {proposal.stack}: {proposal.why_this_stack}")
    for decision in proposal.decisions():
        output.say(f"  {decision}")
    for warning in proposal.warnings:
        log.warning("%s", textwrap.indent(warning, "  ").lstrip())
    if failure := proposal.failure:
        again = f"Edit {proposal.path}, and run `gfxforge lock {name}`."
        raise GfxforgeError(f"the env does not lock: {failure.message}", f"{failure.fix}\n{again}".strip())
    output.say(f"Next:\n  gfxforge lock {name}\n  gfxforge install {name} --prefix PREFIX")
