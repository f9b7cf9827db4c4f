"""Our own packages as the current recipes describe them, built or not."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name
from rattler import PackageRecord

from gfxforge.envs.all_recipes import recipe_folders
from gfxforge.matrix import Matrix
from gfxforge.pins.lockfile import OwnPin, WheelPin
from gfxforge.pins.variants import EVERYWHERE, Variant
from gfxforge.recipes import vendor
from gfxforge.recipes.planning import Digests, Planned, Supplied, plan_among
from gfxforge.recipes.sources import PypiSource, from_pypi

# The vendor layer's packages that conda-forge has too. Under the emulator, those are the CPU builds.
SHADOWED = ("pytorch", "torchvision", "torchaudio")


@dataclass(frozen=True)
class OwnPackage:
    planned: Planned | vendor.VendorPackage

    @cached_property
    def pin(self) -> OwnPin:
        planned = self.planned
        wheels = tuple(
            WheelPin(name=wheel.name, version=wheel.version, sha256=wheel.sha256, unresolved=not wheel.sha256)
            for wheel in (planned.wheels if isinstance(planned, vendor.VendorPackage) else ())
        )
        return OwnPin(
            name=planned.name,
            version=planned.version,
            build=planned.build_prefix,
            subdir=planned.subdir,
            label=planned.label,
            inputs=planned.inputs,
            wheels=wheels,
        )

    @cached_property
    def record(self) -> PackageRecord:
        planned = self.planned
        return PackageRecord(
            planned.name,
            planned.version,
            f"{planned.build_prefix}_0",
            0,
            planned.subdir,
            depends=list(planned.depends),
            constrains=list(planned.constrains),
        )

    @property
    def provides(self) -> Mapping[str, str]:
        """The Python distributions that it installs, with their versions."""
        if isinstance(self.planned, vendor.VendorPackage):
            return self.planned.provides
        return {canonicalize_name(name): self.planned.version for name in self.planned.extra.get("pypi", ())}

    @property
    def gives_way(self) -> bool:
        """Whether a project that needs another release of it gets upstream's."""
        return isinstance(self.planned, Planned) and bool(self.planned.extra.get("gives_way"))

    @property
    def is_port(self) -> bool:
        """Whether it is a build for ROCm of a project whose source the user may name instead."""
        return isinstance(self.planned, Planned) and bool(self.planned.extra.get("gpu_code"))

    def sdist(self, distribution: str) -> Path | None:
        """The sdist that `distribution` is built from, if it is."""
        for source in self.planned.sources if isinstance(self.planned, Planned) else ():
            if isinstance(source, PypiSource) and canonicalize_name(source.pypi) == distribution:
                return None if source.file.endswith(".whl") else from_pypi(source.pypi, source.file, source.sha256)
        return None

    def repin(self, earlier: OwnPin | None) -> OwnPin:
        """Its pin, with the hashes that `earlier` has: the lock may know more than this machine does."""
        if not earlier:
            return self.pin
        known = {(wheel.name, wheel.version): wheel for wheel in earlier.wheels if wheel.sha256}
        wheels = tuple(known.get((wheel.name, wheel.version), wheel) for wheel in self.pin.wheels)
        built = {"number": earlier.number, "sha256": earlier.sha256} if earlier.inputs == self.pin.inputs else {}
        return self.pin.model_copy(update={"wheels": wheels, **built})


class Catalog:
    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self._planned: dict[tuple[str, str], tuple[list[OwnPackage], list[OwnPackage]]] = {}
        self._digests: Digests = {}

    def packages(self, variant: Variant) -> dict[str, OwnPackage]:
        """What `variant` may hold of ours: one build of each name."""
        recipes, vendors = self._plan(variant)
        ours = [package for package in recipes if package.pin.label in (None, variant.runtime)]
        return {package.pin.name: package for package in (*ours, *(vendors if variant.runtime == "rocm" else ()))}

    def gpu_only(self, variant: Variant) -> set[str]:
        """The vendors' packages that `variant` does without, because they need a real GPU."""
        return {package.pin.name for package in self._plan(variant)[1]} - {*self.packages(variant), *SHADOWED}

    def suppliers(self, variant: Variant) -> dict[str, OwnPackage]:
        """The Python distributions that must never come from PyPI, each with the package that brings it."""
        packages = (*self._plan(variant)[1], *self.packages(variant).values())
        return {name: package for package in packages for name in package.provides}

    def planned(self, variant: Variant, name: str, folder: Path, supplied: Supplied) -> OwnPackage:
        """The package `name` of a recipe that is not among the others."""
        stack = self.matrix.stack(variant.stack)
        folders = [*(other for other in self._folders if other.name != name), folder]
        cards = self.matrix.select([variant.gfx], stack)
        plan = plan_among(folders, [name], cards, stack, None, self._digests, {folder: supplied})
        return OwnPackage(next(package for package in plan if package.recipe_dir == folder))

    @cached_property
    def _folders(self) -> list[Path]:
        return recipe_folders()

    def _plan(self, variant: Variant) -> tuple[list[OwnPackage], list[OwnPackage]]:
        if variant == EVERYWHERE:
            return [], []
        key = variant.stack, variant.gfx
        if key not in self._planned:
            stack = self.matrix.stack(variant.stack)
            architectures = self.matrix.select([variant.gfx], stack)
            names = sorted(name for name in vendor.names(stack) if stack.has(name, variant.gfx))
            self._planned[key] = (
                [
                    OwnPackage(recipe)
                    for recipe in plan_among(self._folders, [], architectures, stack, None, self._digests)
                ],
                [OwnPackage(wheel) for wheel in vendor.plan(names, architectures, stack)],
            )
        return self._planned[key]
