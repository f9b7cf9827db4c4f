"""The options by which `install`, `export` and `pack` choose one variant of a lock."""

from pathlib import Path
from typing import Annotated

import typer

EnvName = Annotated[str | None, typer.Argument(metavar="ENV", help="monai, dev, or one in ./envs.", show_default=False)]
LockPath = Annotated[Path | None, typer.Option("--lock", metavar="FILE", help="A lockfile, instead of ENV's.")]
RuntimeName = Annotated[str, typer.Option("--runtime", metavar="rocm|emulator", help="The emulator needs no GPU.")]
ChannelLocation = Annotated[str, typer.Option("--channel", metavar="DIR|URL", help="Where our own packages are.")]
Wheels = Annotated[
    Path | None,
    typer.Option(
        "--vendor-wheels", "--wheels", metavar="DIR", help="Take the vendors' wheels from here, not their indexes."
    ),
]
Frozen = Annotated[
    bool, typer.Option("--frozen", help="Fail if the lock is stale, or has no hash for a vendor's wheel.")
]
