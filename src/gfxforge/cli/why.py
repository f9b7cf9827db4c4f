from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Gfx, Json, StackName
from gfxforge.core.errors import InputError


def command(
    package: Annotated[str, typer.Argument(metavar="PACKAGE", help="By conda's name or by PyPI's.")],
    env: Annotated[str | None, typer.Option("--env", metavar="ENV", help="The default is the project's.")] = None,
    gfx: Gfx = None,
    stack: StackName = None,
    runtime: Annotated[
        str | None, typer.Option("--runtime", metavar="rocm|emulator", help="The default is rocm.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the chains that bring a package into a lock, in the first variant that holds it."""
    from gfxforge import envs, matrix
    from gfxforge.envs.catalog import Catalog
    from gfxforge.lock import why
    from gfxforge.lock.request import EnvRequests
    from gfxforge.pins import lockfile

    names = [env] if env else envs.local_names()
    if len(names) != 1:
        raise InputError("name the env with --env.", f"Choose from {', '.join(names or envs.files())}.")
    chosen, known = envs.load(names[0]), matrix.load()
    if not (path := lockfile.find(chosen.name)):
        raise InputError(f"the env {chosen.name} has no lockfile yet.", f"Run `gfxforge lock {chosen.name}`.")
    lock = lockfile.read(path).require_whole()
    cards = {target.processor for target in known.targets([gfx])} if gfx else None
    variants = [
        variant
        for variant in lock.pins
        if variant.gfx == "*"
        or (
            (not cards or variant.gfx in cards)
            and (not stack or variant.stack == known.stack(stack).name)
            and (not runtime or variant.runtime == runtime.strip().lower())
        )
    ]
    if not variants:
        raise InputError(f"{path} has no such variant.", f"It has {', '.join(map(str, lock.pins))}.")
    variants.sort(
        key=lambda one: (
            not why.holds(lock.pins[one], package),
            one.runtime != "rocm",
            one.stack != known.default_stack,
        )
    )
    requests = EnvRequests(chosen, known, lock.pins)
    if requests.digest(lock.pins) != lock.request:
        raise InputError(f"{chosen.path} has changed since it was locked.", f"Run `gfxforge lock {chosen.name}` first.")
    reason = why.chains(package, lock, variants[0], requests, Catalog(known))
    if as_json:
        found = {"package": reason.name, "package_version": reason.version, "chains": reason.chains}
        output.as_json({"version": 1, "env": chosen.name, "variant": str(variants[0]), **found})
        return
    where = chosen.name if variants[0].gfx == "*" else f"{chosen.name} ({variants[0]})"
    output.say(" ".join(filter(None, [reason.name, reason.version, f"is in {where}:"])))
    for chain in reason.chains:
        output.say(f"  {' -> '.join(chain)}" + " (the env asks for it)" * (len(chain) == 1))
    if not reason.chains:
        output.say("  it stands in for a package that needs CUDA or a GPU")
