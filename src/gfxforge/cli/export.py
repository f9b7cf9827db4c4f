from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock_options import ChannelLocation, EnvName, LockPath, RuntimeName, selection
from gfxforge.cli.options import Gfx, StackName


def command(
    form: Annotated[
        str,
        typer.Option(
            "--format", metavar="FORMAT", help="pixi, conda-lock, explicit, environment-yml, apptainer or dockerfile."
        ),
    ],
    env: EnvName = None,
    lock: LockPath = None,
    gfx: Gfx = None,
    stack: StackName = None,
    runtime: RuntimeName = "rocm",
    channel: ChannelLocation = "channel",
    path: Annotated[Path | None, typer.Option("--output", metavar="PATH", help="The default is to print.")] = None,
) -> None:
    """Write one variant of a lock in another tool's form."""
    from gfxforge.core.files import write_text
    from gfxforge.install.export import export, file_name
    from gfxforge.install.own_channel import OwnChannel

    name = file_name(form)
    text = export(selection(env, lock, gfx, stack, runtime), form, OwnChannel(channel))
    if path:
        write_text(path / name if path.is_dir() else path, text)
    else:
        output.say(text, end="")
