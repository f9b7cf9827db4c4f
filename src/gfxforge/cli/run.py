from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock import lines_of
from gfxforge.cli.options import IMPORT_SECONDS, ImportTimeout, StackName
from gfxforge.core import process
from gfxforge.install import activation
from gfxforge.install.project_prefix import Wanted, prefix_for

if TYPE_CHECKING:
    from gfxforge.lock.locking import Outcome

Env = Annotated[str | None, typer.Option("--env", metavar="ENV", help="By default the project's, if it has one.")]
Card = Annotated[
    str | None, typer.Option("--gfx", metavar="ARCH", help="By default this node's card, or the lock's only one.")
]
Runtime = Annotated[
    str | None, typer.Option("--runtime", metavar="rocm|emulator", help="By default rocm. The emulator needs no GPU.")
]
Channel = Annotated[
    str | None, typer.Option("--channel", metavar="DIR|URL", help="By default the project's folder channel.")
]
NeverLock = Annotated[
    bool, typer.Option("--frozen", help="Never lock: fail if the lock is stale, or has no hash for a vendor's wheel.")
]


def tell_of_lock(outcome: "Outcome", gpu: bool) -> None:
    for line in lines_of(outcome, gpu, all_changes=False):
        output.aside(line)


def command(
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)],
    env: Env = None,
    gfx: Card = None,
    stack: StackName = None,
    runtime: Runtime = None,
    channel: Channel = None,
    frozen: NeverLock = False,
    import_timeout: ImportTimeout = IMPORT_SECONDS,
) -> None:
    """Run a command in an env, which is first locked and installed if need be."""
    prefix = prefix_for(Wanted(env, gfx, stack, runtime, channel, frozen), import_timeout, tell_of_lock)
    output.status_line("")
    process.become(activation.activated(prefix, words))
