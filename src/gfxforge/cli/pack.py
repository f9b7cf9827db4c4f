from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock_options import ChannelLocation, EnvName, Frozen, LockPath, RuntimeName, Wheels
from gfxforge.cli.options import Force, Gfx, StackName


def command(
    path: Annotated[Path, typer.Option("--output", metavar="FILE", help="A .tar[.gz|.zst|.xz|.bz2] or .sqfs.")],
    env: EnvName = None,
    lock: LockPath = None,
    gfx: Gfx = None,
    stack: StackName = None,
    runtime: RuntimeName = "rocm",
    form: Annotated[
        str | None, typer.Option("--format", metavar="tar|squashfs", help="The default follows FILE's ending.")
    ] = None,
    mount_point: Annotated[
        Path | None, typer.Option("--mount-point", metavar="DIR", help="Set it up for this path alone.")
    ] = None,
    channel: ChannelLocation = "channel",
    wheels: Wheels = None,
    frozen: Frozen = False,
    force: Force = False,
) -> None:
    """Write one variant of a lock as one file that works with no network and no gfxforge."""
    from gfxforge.install.own_channel import OwnChannel
    from gfxforge.install.pack import pack
    from gfxforge.install.selection import select

    chosen = select(env, lock, gfx, stack, runtime, frozen=frozen)
    pack(chosen, OwnChannel(channel, wheels, frozen), path, form, mount_point, force=force)
    output.say(f"packed {chosen} into {path} ({path.stat().st_size:,} bytes)")
    output.say("Unpack or mount it in an empty folder DIR, then: source DIR/bin/gfx-activate")
