"""Argument parsing and printing. A command imports its job when it runs, so that every command starts at once."""

import signal
import sys
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated, Any

import typer

from gfxforge import __version__
from gfxforge.cli import locations, output, progress
from gfxforge.core import cache as user_cache
from gfxforge.core.errors import GfxforgeError, from_os_error
from gfxforge.core.progress import step

# Each is the function `command` of the module of that name here.
COMMANDS = (
    "build",
    "add",
    "check",
    "init",
    "list",
    "filter",
    "lock",
    "why",
    "export",
    "install",
    "run",
    "shell",
    "pack",
    "audit",
    "doctor",
    "test",
    "emulate",
    "verify",
    "report",
    "cache",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"gfxforge {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A reproducible conda distribution for PyTorch on AMD GPUs."""


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


def main() -> None:
    app = typer.Typer(callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for name in [name for name in COMMANDS if name in sys.argv[1:2]] or COMMANDS:
        # What follows the first word of run's command is that command's.
        settings = {"allow_interspersed_args": False} if name == "run" else None
        app.command(name, context_settings=settings)(import_module(f"{__name__}.{name}").command)
    # Slurm and CI end a job with SIGTERM, and a closed terminal with SIGHUP (unless nohup has it ignored): unwind, so
    # that children are stopped and partial files removed.
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        with ExitStack() as stack:
            stack.enter_context(progress.shown())
            arguments = locations.checked_arguments(sys.argv[1:])
            if arguments[:1] != ["cache"]:
                user_cache.hold(stack)
            stack.enter_context(
                step(" ".join(["gfxforge", *(name for name in COMMANDS if name in arguments[:1])]), quiet=True)
            )
            app(arguments, prog_name="gfxforge")
    except GfxforgeError as error:
        _fail(error)
    except OSError as error:
        _fail(from_os_error(error))
    except (RuntimeError, ValueError) as error:
        if not (explained := locations.explain(error)):
            raise
        _fail(explained)


def _fail(error: GfxforgeError) -> None:
    output.error(error)
    sys.exit(error.status)
