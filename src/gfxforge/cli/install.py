from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock_options import ChannelLocation, EnvName, Frozen, LockPath, RuntimeName, Wheels, selection
from gfxforge.cli.options import StackName


def command(
    prefix: Annotated[Path, typer.Option("--prefix", metavar="DIR", help="New, empty, or from an earlier install.")],
    env: EnvName = None,
    lock: LockPath = None,
    gfx: Annotated[str, typer.Option("--gfx", metavar="ARCH|auto", help="gfx942, a card, or this node's.")] = "auto",
    stack: StackName = None,
    runtime: RuntimeName = "rocm",
    channel: ChannelLocation = "channel",
    wheels: Wheels = None,
    frozen: Frozen = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would compile, download and write.")
    ] = False,
) -> None:
    """Install exactly what a lock holds. Our own packages are built first if the channel lacks them."""
    from gfxforge.install.installing import install
    from gfxforge.install.own_channel import OwnChannel

    chosen = selection(env, lock, gfx, stack, runtime)
    install(chosen, prefix, OwnChannel(channel, wheels, frozen), dry_run=dry_run)
    output.say("there is room; nothing was installed" if dry_run else f"installed {chosen} in {prefix}")
