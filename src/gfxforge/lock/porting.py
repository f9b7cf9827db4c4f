"""A dependency with GPU sources, as one of our own packages: built for the variant's card, audited and cached."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import PrivateAttr

from gfxforge.core.files import link_or_copy, write_text
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import log
from gfxforge.envs.catalog import Catalog, OwnPackage
from gfxforge.envs.conda_solve import UnsolvableError
from gfxforge.envs.toolchain_lock import Solver
from gfxforge.lock.conflicts import UnportableError
from gfxforge.lock.pypi import gpu_code
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.matrix import Stack
from gfxforge.pins import toolchains
from gfxforge.pins.lockfile import Lock, PortedPin, PypiPin, digest
from gfxforge.pins.toolchains import Needs, ToolchainPins
from gfxforge.pins.variants import Variant
from gfxforge.recipes.local import LocalSource
from gfxforge.recipes.planning import Planned, Supplied
from gfxforge.recipes.sources import PypiSource, Source
from gfxforge.scaffold import recipe, scan


class _LockedFile(PypiSource):
    """An sdist that may lie on a private index, at a URL or in a folder."""

    _fetch: Callable[[], Path] = PrivateAttr()

    def stage(self, folder: Path) -> None:
        link_or_copy(self._fetch(), folder / self.file)


def packages(catalog: Catalog, lock: Lock, variant: Variant, locations: PypiLocations | None) -> dict[str, OwnPackage]:
    """What `variant` may hold of ours, with the lock's ported dependencies. Building those needs `locations`."""
    ported = (_package(catalog, pin, variant, locations, lock.path.parent) for pin in lock.pins[variant].ported)
    return catalog.packages(variant) | {package.pin.name: package for package in ported}


class Porter:
    def __init__(self, catalog: Catalog, lock_folder: Path) -> None:
        self.catalog, self.lock_folder = catalog, lock_folder
        self._recipes: dict[tuple[PypiPin, str], str] = {}
        self._toolchains: dict[Needs, ToolchainPins] = {}

    def port(
        self, pin: PypiPin, variant: Variant, locations: PypiLocations, earlier: PortedPin | None, *, settled: bool
    ) -> tuple[PortedPin, OwnPackage]:
        """The toolchain of `earlier` is kept as far as it fits. If `settled`, so is the recipe of a fixed source."""
        name, stack = f"{pin.name.removesuffix('-rocm')}-rocm", self.catalog.matrix.stack(variant.stack)
        if settled and earlier and earlier.source == pin and (pin.file or pin.git):
            text = earlier.recipe
        elif not (text := self._recipes.get((pin, stack.name), "")):
            text = self._recipes[pin, stack.name] = self._recipe(pin, name, stack, locations)
        ported = PortedPin(**dict(pin), package=name, recipe=text)
        package = _package(self.catalog, ported, variant, locations, self.lock_folder)
        assert isinstance(package.planned, Planned)
        if (host := package.planned.toolchains["host"]).pins is not None:
            return ported, package
        ported = ported.model_copy(update={"toolchain": self._solved(pin.name, host.needs, earlier)})
        return ported, _package(self.catalog, ported, variant, locations, self.lock_folder)

    def _recipe(self, pin: PypiPin, name: str, stack: Stack, locations: PypiLocations) -> str:
        code = gpu_code.of_source(pin, locations, self.lock_folder)
        stock = gpu_code.as_asked(code, pin, locations, self.lock_folder, stack).stock
        with gpu_code.copy_of(pin, locations, self.lock_folder) as tree:
            found = scan.scan(tree, stock)
            host, findings = recipe.host_specs(tree, found, stack)
            project = recipe.project(tree, stack, stock=stock)
        for finding in (finding for finding in findings if finding.severity == "warning"):
            log.warning("to build %s: %s", pin.name, finding.message)
        # Its own requirements are locked as any PyPI package's are. And a lock names no host.
        return recipe.recipe_text(
            package=name,
            project=replace(project, homepage=""),
            staged_name=pin.file or "tree",
            host=host,
            run=[],
            ships_kernels=True,
        )

    def _solved(self, name: str, needs: Needs, earlier: PortedPin | None) -> ToolchainPins:
        if needs not in self._toolchains:
            known = [earlier.toolchain] if earlier and earlier.toolchain else toolchains.locked().values()
            try:
                self._toolchains[needs] = Solver(known).solve(needs)
            except UnsolvableError as error:
                cause = f"what it is built with does not fit together:\n{error.message}"
                raise UnportableError(name, cause) from None
        return self._toolchains[needs]


def _package(
    catalog: Catalog, pin: PortedPin, variant: Variant, locations: PypiLocations | None, lock_folder: Path
) -> OwnPackage:
    # A folder counts among the inputs through its files, and the others through this line.
    text = f"{pin.recipe}# source: {pin.sha256 or pin.commit or 'a folder'} {pin.subdirectory or '.'}\n"
    folder = cache_entry("ported", digest(text)[:16]) / pin.package
    if not (folder / "recipe.yaml").exists():
        write_text(folder / "recipe.yaml", text)
    return catalog.planned(variant, pin.package, folder, Supplied(_source(pin, locations, lock_folder), pin.toolchain))


def _source(pin: PypiPin, locations: PypiLocations | None, lock_folder: Path) -> Source:
    if pin.git:
        return gpu_code.git_source(pin, locations)
    if not (pin.file and pin.sha256):
        return LocalSource(path=(lock_folder / (pin.path or "")).resolve())
    file = _LockedFile(pypi=pin.name, file=pin.file, sha256=pin.sha256)
    file._fetch = lambda: (locations or PypiLocations()).fetch(pin, lock_folder)
    return file
