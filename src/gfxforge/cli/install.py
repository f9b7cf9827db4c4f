from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock_options import ChannelLocation, EnvName, Frozen, LockPath, RuntimeName, Wheels
from gfxforge.cli.options import IMPORT_SECONDS, ImportTimeout, StackName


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
    reinstall: Annotated[
        bool, typer.Option("--reinstall", help="Write every package again, and build every source again.")
    ] = False,
    import_timeout: ImportTimeout = IMPORT_SECONDS,
) -> None:
    """Install exactly what a lock holds. Our own packages are built first if the channel lacks them."""
    from gfxforge.install import imports
    from gfxforge.install.installing import install, real_path
    from gfxforge.install.own_channel import OwnChannel
    from gfxforge.install.selection import select

    chosen = select(env, lock, gfx, stack, runtime, frozen=frozen)
    coming = install(chosen, prefix, OwnChannel(channel, wheels, frozen), dry_run=dry_run, whole=reinstall)
    if dry_run:
        output.say(f"{'by that estimate it fits' if coming.guessed else 'there is room'}; nothing was installed")
        return
    imports.check(chosen, real_path(prefix), import_timeout)
    output.say(f"installed {chosen} in {prefix}")
