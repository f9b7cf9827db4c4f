from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Json
from gfxforge.core.errors import GfxforgeError, InputError

if TYPE_CHECKING:
    from gfxforge.lock.locking import Outcome
    from gfxforge.lock.verdict import Compiled, Moved, OnCpu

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
    as_json: Json = False,
) -> None:
    """Write the envs' lockfiles, for each stack, architecture and runtime that fits. Existing pins are kept."""
    from gfxforge import envs, matrix
    from gfxforge.envs import toolchain_lock
    from gfxforge.envs.catalog import Catalog
    from gfxforge.lock import locking
    from gfxforge.pins import lockfile

    if check and (update or packages or update_toolchains or all_variants):
        raise InputError("--check changes nothing, so it cannot update.", "Give one or the other.")
    chosen = [envs.load(name) for name in names or envs.local_names() or envs.files()]
    catalog, stale = Catalog(matrix.load()), []
    say, documents = output.aside if as_json else output.say, list[dict[str, Any]]()
    uses_recipes = update_toolchains or any(env.gpu for env in chosen)
    if not check and uses_recipes and (path := toolchain_lock.lock(catalog.matrix, update=update_toolchains)):
        say(f"toolchains: wrote {path}")
    for env in chosen:
        if check:
            reasons = locking.check(env, catalog)
            say(f"{env.name}: " + (f"stale: {'; '.join(reasons)}" if reasons else "up to date"))
            stale += [env.name] if reasons else []
            if (path := lockfile.find(env.name)) and (unbuilt := locking.pinned_by_inputs(lockfile.read(path))):
                say(f"  pinned by inputs alone: {unbuilt}")
            documents.append({"env": env.name, "stale": reasons})
            continue
        outcome = locking.lock(env, catalog, locking.Update(update, packages or (), all_variants), channel)
        documents.append(_document(outcome))
        for line in () if as_json else lines_of(outcome, env.gpu, all_changes):
            say(line)
    if as_json:
        output.as_json({"version": 1, "locks": documents})
    if stale:
        raise GfxforgeError(f"stale locks: {', '.join(stale)}.", f"Run `gfxforge lock {' '.join(stale)}`.")


def _document(outcome: "Outcome") -> dict[str, Any]:
    lock = outcome.lock
    return {
        "env": lock.env,
        "path": str(lock.path),
        "written": outcome.written,
        "variants": [*map(str, lock.pins)],
        "changes": outcome.changes,
        "unmoved": outcome.unmoved,
        "verdict": asdict(outcome.verdict),
    }


def lines_of(outcome: "Outcome", gpu: bool, all_changes: bool) -> Iterator[str]:
    from gfxforge.lock.changes import DOWNGRADE

    lock, verdict = outcome.lock, outcome.verdict
    yield f"{lock.env}: {'wrote' if outcome.written else 'no change in'} {lock.path}"
    if gpu and outcome.written:
        stacks, cards, runtimes = (", ".join(dict.fromkeys(names)) for names in zip(*lock.pins, strict=True))
        yield f"  {len(lock.pins)} variants: {stacks}; {cards}; {runtimes}"
    shown = [
        change
        for place, change in enumerate(outcome.changes)
        if all_changes or place < _MAX_CHANGES_SHOWN or change.endswith(DOWNGRADE)
    ]
    yield from (f"  {line}" for line in (*shown, *outcome.unmoved))
    if hidden := len(outcome.changes) - len(shown):
        yield f"  and {hidden} more, none of them a downgrade; --all-changes lists every one"
    if wheels := {wheel.name for pins in lock.pins.values() for wheel in pins.unresolved()}:
        yield f"  {len(wheels)} vendors' wheels are unresolved until `install` first fetches them"
    lists: dict[str, Sequence[Compiled | OnCpu | Moved]] = {
        "will be compiled": verdict.compiled,
        "will run on the CPU": verdict.cpu,
        "pins moved": verdict.moved,
    }
    for title, items in lists.items():
        yield f"  {title}:" + " none" * (not items)
        for item in items:
            yield f"    {item}" + f" [{', '.join(item.variants)}]" * (item.variants != ("*/*/*",))
