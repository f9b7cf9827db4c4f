import os
import sys

from gfxforge.cli import output
from gfxforge.cli.options import IMPORT_SECONDS, ImportTimeout, StackName
from gfxforge.cli.run import Card, Channel, Env, NeverLock, Runtime, tell_of_lock
from gfxforge.core import process
from gfxforge.install import activation
from gfxforge.install.project_prefix import Wanted, prefix_for


def command(
    env: Env = None,
    gfx: Card = None,
    stack: StackName = None,
    runtime: Runtime = None,
    channel: Channel = None,
    frozen: NeverLock = False,
    import_timeout: ImportTimeout = IMPORT_SECONDS,
) -> None:
    """Start your shell in an env, which is first locked and installed if need be."""
    prefix = prefix_for(Wanted(env, gfx, stack, runtime, channel, frozen), import_timeout, tell_of_lock)
    output.aside(f"{prefix} is active; `exit` leaves it")
    process.become(activation.in_shell(prefix, os.environ.get("SHELL") or "/bin/sh", sys.stdin.isatty()))
