"""Cached prefixes with the current builds of our packages and the emulator, on the files that a lock pins."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gfxforge.builder.job import at_hand, stock
from gfxforge.conda import tools
from gfxforge.conda.channel import Channel
from gfxforge.conda.package_cache import Artifact
from gfxforge.core.files import sha256_of
from gfxforge.core.paths import cache_tree, layers
from gfxforge.core.progress import log
from gfxforge.envs.all_recipes import plan
from gfxforge.envs.catalog import OwnPackage
from gfxforge.envs.conda_solve import Channels, UnsolvableError
from gfxforge.matrix import Architecture, Stack
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import CondaPin
from gfxforge.recipes import preflight
from gfxforge.recipes.planning import Planned

EMULATOR_LABEL = "emulator"
# It holds the toolkit, the emulator, CPU PyTorch and pytest.
LOCK = "lockfiles/dev.lock"


def cached_channel() -> Path:
    return cache_tree("channel")


def emulated_prefix(
    packages: Sequence[str], architecture: Architecture, stack: Stack, extra_specs: Sequence[str] = ()
) -> Path:
    """Builds `packages` if need be, and installs them with conda-forge's `extra_specs`.

    Whatever the lock has comes from it. Only what it lacks, or what `extra_specs` rule out, is solved for.
    """
    planned = plan(packages, [architecture], stack)
    pins = locked_pins(stack)
    specs = [*packages, f"python {stack.python}.*", *sorted(set(extra_specs))]
    identity = [*specs, *(package.inputs for package in planned), *(pin.sha256 for pin in pins)]
    title = ", ".join(spec.split()[0] for spec in specs)
    return tools.cached_prefix(title, identity, lambda: list(_artifacts(specs, planned, pins)))


def locked_pins(stack: Stack) -> tuple[CondaPin, ...]:
    """conda-forge's files for `stack`, which are the same on every card. A project's lock serves its own stacks."""
    for path in layers(LOCK):
        for variant, pins in lockfile.read(path).require_whole().pins.items():
            if (variant.stack, variant.runtime) == (stack.name, EMULATOR_LABEL):
                return pins.conda
    log.warning("no lock covers %s, so its packages are solved for now. `gfxforge lock dev` pins them.", stack.name)
    return ()


def _artifacts(specs: Sequence[str], planned: Sequence[Planned], pins: Sequence[CondaPin]) -> Iterator[Artifact]:
    channels, store = Channels(()), Channel(cached_channel())
    preflight.check([package for package in planned if not at_hand(package, store)])
    locked = {pin.name: record for pin, record in channels.records(pins).items()}
    try:
        solution = channels.solve(specs, (), {package.name: OwnPackage(package) for package in planned}, locked)
    except UnsolvableError as error:
        error.message = f"cannot install {', '.join(specs)} together:\n{error.message}"
        raise
    chosen = [channels.pin(record) for record in solution.others.values()]
    held = {pin.name: pin for pin in pins}
    if moved := [f"{pin.name} {pin.version}" for pin in chosen if held.get(pin.name, pin).sha256 != pin.sha256]:
        log.info("the requirements move these from their locked versions: %s", ", ".join(moved))
    yield from (Artifact(channels.urls[pin.channel], pin.file, pin.sha256, pin.size) for pin in chosen)
    for package in planned:
        if package.name in solution.own:
            file = stock(package, store)
            name = f"{file.parent.name}/{file.name}"
            yield Artifact(file.parents[1].as_uri(), name, sha256_of(file), file.stat().st_size)
