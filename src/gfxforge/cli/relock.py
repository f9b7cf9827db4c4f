"""`pixi run relock`: what a contributor runs once, before submitting a change to any package's inputs."""

import sys
from typing import Annotated

import typer

from gfxforge import envs, matrix
from gfxforge.cli import output, progress
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.progress import step
from gfxforge.lock import locking
from gfxforge.lock.relock import relock


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[PACKAGE]...", help="Also build these, which have no sha256 yet.")
    ] = None,
    gfx: Annotated[
        list[str] | None, typer.Option(metavar="ARCH", help="Build for these alone, and pin the others by inputs.")
    ] = None,
    stack: Annotated[str | None, typer.Option("--stack", metavar="STACK", help="Build for this one alone.")] = None,
) -> None:
    """Build the packages that have changed, and write every env's lock with their sha256."""
    try:
        known = matrix.load()
        processors = {target.processor for target in known.targets(gfx or ())}
        chosen = [envs.load(name) for name in envs.local_names()]
        outcomes = relock(chosen, known, names or (), processors, stack and known.stack(stack).name)
    except GfxforgeError as error:
        output.error(error)
        sys.exit(error.status)
    for outcome in outcomes:
        output.say(f"{outcome.lock.env}: {'wrote' if outcome.written else 'no change in'} {outcome.lock.path}")
        if unbuilt := locking.pinned_by_inputs(outcome.lock):
            output.say(f"  pinned by inputs alone: {unbuilt}")


if __name__ == "__main__":
    with progress.shown(), step("relock", quiet=True):
        typer.run(command)
