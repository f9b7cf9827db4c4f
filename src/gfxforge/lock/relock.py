"""Bringing the locks up to the current recipes, with the hashes of the packages that have changed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from gfxforge.builder import job
from gfxforge.core.errors import InputError
from gfxforge.envs import Env, toolchain_lock
from gfxforge.envs.catalog import Catalog
from gfxforge.lock import locking
from gfxforge.matrix import Matrix
from gfxforge.pins import lockfile
from gfxforge.pins.variants import Variant
from gfxforge.recipes import preflight
from gfxforge.recipes.planning import Planned


def relock(
    envs: Sequence[Env],
    matrix: Matrix,
    names: Collection[str] = (),
    processors: Collection[str] = (),
    stack: str | None = None,
) -> list[locking.Outcome]:
    """Builds each changed package that had a sha256, and those in `names`. `processors` and `stack` narrow that."""

    def chosen(variant: Variant) -> bool:
        return (not processors or variant.gfx in processors) and stack in (None, variant.stack)

    toolchain_lock.lock(matrix, update=False)
    catalog = Catalog(matrix)
    wanted = list(dict.fromkeys(package for env in envs for package in _unhashed(env, catalog, names, chosen)))
    held = {pin.name for env in envs for pins in _pins(env).values() for pin in pins.own}
    if unknown := sorted(set(names) - held):
        raise InputError(f"no lock holds {', '.join(unknown)}.", "Run it with no names first, and see what it lists.")
    preflight.check(wanted)
    # The locks are written last, so that after a failed build they still tell what had a hash.
    for package in wanted:
        job.stock(package, job.store())
    return [locking.lock(env, catalog, locking.Update(), str(job.store().path)) for env in envs]


def _pins(env: Env) -> Mapping[Variant, lockfile.Pins]:
    path = lockfile.find(env.name)
    return lockfile.read(path).pins if path else {}


def _unhashed(
    env: Env, catalog: Catalog, names: Collection[str], chosen: Callable[[Variant], bool]
) -> Iterator[Planned]:
    locked = _pins(env)
    for variant in env.variants(catalog.matrix):
        if variant not in locked or not chosen(variant):
            continue
        current = catalog.packages(variant)
        for pin in locked[variant].own:
            package = current[pin.name].planned if pin.name in current else None
            if isinstance(package, Planned) and (package.inputs != pin.inputs if pin.sha256 else pin.name in names):
                yield package
