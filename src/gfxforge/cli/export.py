import re
from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.lock_options import ChannelLocation, EnvName, LockPath, RuntimeName
from gfxforge.cli.options import Force, Gfx, StackName
from gfxforge.core.files import read_text


def _is_exported(path: Path) -> bool:
    return bool(re.match(r"# .*, exported by gfxforge\. ", read_text(path)))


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
    force: Force = False,
) -> None:
    """Write one variant of a lock in another tool's form."""
    from gfxforge.core.outputs import Output
    from gfxforge.install.export import export, file_name
    from gfxforge.install.own_channel import OwnChannel
    from gfxforge.install.selection import select

    name = file_name(form)
    file = path and Output(path / name if path.is_dir() else path, force, _is_exported)
    if file:
        file.check()
    text = export(select(env, lock, gfx, stack, runtime), form, OwnChannel(channel))
    if file:
        file.write_text(text)
    else:
        output.say(text, end="")
