"""What there is to choose from, for `list`."""

from collections.abc import Callable
from typing import Any

from gfxforge.core.errors import InputError
from gfxforge.core.paths import bundled
from gfxforge.envs import spec
from gfxforge.envs.catalog import Catalog
from gfxforge.matrix import Matrix
from gfxforge.pins import lockfile
from gfxforge.pins.variants import EVERYWHERE, RUNTIMES, Variant
from gfxforge.recipes.vendor import VendorPackage

Row = dict[str, Any]


def envs(_: Matrix) -> list[Row]:
    """Its stacks and architectures are those that its lock has. A damaged file is listed with its error."""
    rows, local = [], spec.local_names()
    for name, path in spec.files().items():
        if name not in local and not path.is_relative_to(bundled("envs").resolve()):
            continue
        lock, variants = lockfile.find(name), []
        try:
            summary = spec.load(name).file.summary
            variants = [variant for variant in lockfile.read(lock).pins if variant != EVERYWHERE] if lock else []
        except InputError as error:
            summary = f"error: {error.message}"
        held = {
            key: list(dict.fromkeys(variant[place] for variant in variants))
            for place, key in enumerate(("stacks", "architectures", "runtimes"))
        }
        rows.append({"name": name, "summary": summary, "path": str(path), "locked": bool(lock), **held})
    return rows


def packages(matrix: Matrix) -> list[Row]:
    catalog, rows = Catalog(matrix), dict[str, Row]()
    for stack in matrix.stacks.values():
        cards = [architecture.name for architecture in matrix.select([], stack)]
        for variant in (Variant(stack.name, card, runtime) for card in cards for runtime in RUNTIMES):
            for name, package in catalog.packages(variant).items():
                origin = "vendor" if isinstance(package.planned, VendorPackage) else "recipe"
                row = rows.setdefault(name, {"name": name, "versions": [], "origin": [], "stacks": [], "runtimes": []})
                values = (package.pin.version, origin, stack.name, variant.runtime)
                for key, value in zip(("versions", "origin", "stacks", "runtimes"), values, strict=True):
                    row[key] = sorted({*row[key], value})
    return [rows[name] for name in sorted(rows) if name not in matrix.architectures]


def architectures(matrix: Matrix) -> list[Row]:
    return [
        architecture.model_dump(mode="json", exclude={"extends_locks"})
        | {"level": "emulated" if architecture.emulated else "inspected"}
        | {"stacks": [stack.name for stack in matrix.stacks.values() if stack.supports(architecture)]}
        for architecture in matrix.architectures.values()
    ]


def stacks(matrix: Matrix) -> list[Row]:
    rows = []
    for stack in matrix.stacks.values():
        wheels = stack.companions.wheel_versions(stack.wheel_build) if stack.companions else {}
        rows.append(
            stack.model_dump(mode="json", include={"name", "rocm", "pytorch", "python", "min_driver"})
            | {name: wheels.get(name, "").partition("+")[0] or None for name in ("torchvision", "torchaudio", "triton")}
            | {"default": stack.name == matrix.default_stack}
            | {"architectures": [architecture.name for architecture in matrix.select([], stack)]}
        )
    return rows


LISTS: dict[str, Callable[[Matrix], list[Row]]] = {
    "envs": envs,
    "packages": packages,
    "architectures": architectures,
    "stacks": stacks,
}
