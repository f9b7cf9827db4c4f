"""Choosing the files of the recipes' toolchains."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gfxforge.core.files import write_text
from gfxforge.core.paths import bundled, layers
from gfxforge.core.progress import log, step
from gfxforge.envs.all_recipes import plan
from gfxforge.envs.conda_solve import Channels, UnsolvableError
from gfxforge.matrix import Matrix
from gfxforge.pins import toolchains
from gfxforge.pins.lockfile import CondaPin
from gfxforge.pins.toolchains import Needs, ToolchainPins

_PROJECTS_OWN = ("recipes", "matrix.yaml")


class Solver:
    """Keeps to the files that it was given or has chosen, so that toolchains differ only where they must."""

    def __init__(self, known: Iterable[ToolchainPins]) -> None:
        self.channels = Channels(())
        # Those of the largest toolchain come last, and win.
        pins: list[CondaPin] = [pin for toolchain in sorted(known, key=len) for pin in toolchain]
        records = self.channels.records(pins)
        self.favoured = {pin.name: records[pin] for pin in pins if pin in records}

    def solve(self, needs: Needs) -> ToolchainPins:
        chosen = self.channels.solve(needs.specs, needs.constraints, {}, self.favoured).others
        self.favoured = {**chosen, **self.favoured}
        return toolchains.in_order(map(self.channels.pin, chosen.values()))


def lock(matrix: Matrix, *, update: bool) -> Path | None:
    """Pins the toolchains that have no pins, or all anew. Returns the project's file if it changed."""
    path = Path(toolchains.FILE).absolute()
    if not update and all(layers(name) == [bundled(name).resolve()] for name in _PROJECTS_OWN) and not path.exists():
        return None  # the bundled pins cover the bundled recipes
    wanted, known = dict(_wanted(matrix)), {} if update else toolchains.locked()
    if missing := sorted((needs for needs in wanted if needs not in known), key=lambda needs: -len(needs.specs)):
        with step(f"locking {len(missing)} toolchains"):
            solver = Solver(known.values())
            for needs in missing:
                try:
                    known[needs] = solver.solve(needs)
                except UnsolvableError as error:
                    log.warning("the toolchain of %s stays unlocked: %s", wanted[needs], error.message)
    shipped = bundled(toolchains.FILE)
    inherited = {} if shipped.resolve() == path.resolve() else toolchains.read(shipped)
    own = {needs: known[needs] for needs in wanted if needs in known and known[needs] != inherited.get(needs)}
    if own == toolchains.read(path):
        return None
    write_text(path, toolchains.render(own))
    return path


def _wanted(matrix: Matrix) -> Iterator[tuple[Needs, str]]:
    for stack in matrix.stacks.values():
        for package in plan([], matrix.select([], stack), stack):
            yield from (
                (toolchain.needs, package.name) for toolchain in package.toolchains.values() if toolchain.needs.specs
            )
