from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.core.errors import GfxforgeError, InputError

_MAX_CHANGES_SHOWN = 40


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV]...", help="By name or file. The default is every env in ./envs."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if a lock is stale. Offline.")
    ] = False,
    update: Annotated[bool, typer.Option("--update", help="Move every pin to the newest that fits.")] = False,
    packages: Annotated[
        list[str] | None, typer.Option("--update-package", metavar="NAME", help="Move this package's pin.")
    ] = None,
    update_toolchains: Annotated[
        bool, typer.Option("--update-toolchains", help="Move the pins of what the recipes are built with.")
    ] = False,
    channel: Annotated[
        str, typer.Option(metavar="DIR|URL", help="Take the sha256 of our own packages from here.")
    ] = "channel",
    all_variants: Annotated[
        bool, typer.Option("--all-variants", help="Add the stacks and cards that the matrix has and a lock lacks.")
    ] = False,
    all_changes: Annotated[bool, typer.Option("--all-changes", help="List every change, however many.")] = False,
) -> None:
    """Write the envs' lockfiles, for each stack, architecture and runtime that fits. Existing pins are kept."""
    from gfxforge import envs, matrix
    from gfxforge.envs import toolchain_lock
    from gfxforge.envs.catalog import Catalog
    from gfxforge.lock import changes, locking
    from gfxforge.pins import lockfile

    if check and (update or packages or update_toolchains or all_variants):
        raise InputError("--check changes nothing, so it cannot update.", "Give one or the other.")
    chosen = [envs.load(name) for name in names or envs.local_names() or envs.files()]
    catalog, stale = Catalog(matrix.load()), []
    uses_recipes = update_toolchains or any(env.gpu for env in chosen)
    if not check and uses_recipes and (path := toolchain_lock.lock(catalog.matrix, update=update_toolchains)):
        output.say(f"toolchains: wrote {path}")
    for env in chosen:
        if check:
            reasons = locking.check(env, catalog)
            output.say(f"{env.name}: " + (f"stale: {'; '.join(reasons)}" if reasons else "up to date"))
            stale += [env.name] if reasons else []
            if (path := lockfile.find(env.name)) and (unbuilt := locking.pinned_by_inputs(lockfile.read(path))):
                output.say(f"  pinned by inputs alone: {unbuilt}")
            continue
        outcome = locking.lock(env, catalog, locking.Update(update, packages or (), all_variants), channel)
        output.say(f"{env.name}: {'wrote' if outcome.written else 'no change in'} {outcome.lock.path}")
        if env.gpu and outcome.written:
            stacks, cards, runtimes = (
                ", ".join(dict.fromkeys(names)) for names in zip(*outcome.lock.pins, strict=True)
            )
            output.say(f"  {len(outcome.lock.pins)} variants: {stacks}; {cards}; {runtimes}")
        shown = [
            change
            for place, change in enumerate(outcome.changes)
            if all_changes or place < _MAX_CHANGES_SHOWN or change.endswith(changes.DOWNGRADE)
        ]
        for change in shown:
            output.say(f"  {change}")
        if hidden := len(outcome.changes) - len(shown):
            output.say(f"  and {hidden} more, none of them a downgrade; --all-changes lists every one")
        if wheels := sorted({wheel.name for pins in outcome.lock.pins.values() for wheel in pins.unresolved()}):
            output.say(f"  {len(wheels)} vendors' wheels are unresolved until `install` first fetches them")
    if stale:
        raise GfxforgeError(f"stale locks: {', '.join(stale)}.", f"Run `gfxforge lock {' '.join(stale)}`.")
