"""Making sure that a channel holds a lock's own packages."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gfxforge import matrix
from gfxforge.conda import package_cache
from gfxforge.conda.channel import Channel
from gfxforge.conda.reading import read_index
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import write_text
from gfxforge.core.paths import bundled, cache_dir
from gfxforge.core.progress import log
from gfxforge.core.scratch import scratch_folder
from gfxforge.install.selection import Selection
from gfxforge.net.download import HashMismatchError
from gfxforge.pins import lockfile
from gfxforge.pins.channel_index import ChannelIndex, Listed, unmet_needs
from gfxforge.pins.lockfile import Lock, OwnPin, WheelPin

if TYPE_CHECKING:
    from gfxforge.recipes.planning import Planned
    from gfxforge.recipes.vendor import VendorPackage


@dataclass(frozen=True, repr=False)  # the channel's URL may hold credentials
class OwnChannel:
    """Where our own packages come from."""

    location: str  # a folder or a URL
    wheels: Path | None = None  # a folder that stands in for the vendors' indexes
    frozen: bool = False


@dataclass(frozen=True)
class Missing:
    """What a channel lacks of a lock, and can be made here."""

    recipes: Sequence["Planned"] = ()
    to_compile: Sequence["Planned"] = ()  # those of them, and of their tools, that the cache lacks too
    vendors: Sequence["VendorPackage"] = ()


def missing_from(index: ChannelIndex, selection: Selection, own_channel: OwnChannel, *, build: bool = True) -> Missing:
    pins, variant = selection.pins, selection.variant
    if own_channel.frozen and (wheels := pins.unresolved()):
        raise GfxforgeError(
            f"{selection.lock.path} is unresolved for {variant}: it has no hash for "
            f"{', '.join(f'{wheel.name}=={wheel.version}' for wheel in wheels)}.",
            "Install once without --frozen. That fetches them from their vendor and records their hashes in the lock.",
        )
    if not (absent := [pin for pin in pins.own if not index.find(pin)]):
        return Missing()
    if not (build and index.folder):
        raise _lacking(
            index,
            absent,
            "Give --channel the folder or URL of one that holds them, or build them into a channel with\n"
            f"`gfxforge install` or `gfxforge build --gfx {variant.gfx} --stack {variant.stack}`.",
        )
    # Slow to import, and a channel that is complete needs none of them.
    from gfxforge.builder.job import at_hand
    from gfxforge.envs.catalog import Catalog
    from gfxforge.lock import porting
    from gfxforge.recipes.planning import Planned, in_build_order

    current = porting.packages(Catalog(matrix.load()), selection.lock, variant, selection.locations)
    if changed := [pin for pin in absent if pin.name not in current or current[pin.name].pin.inputs != pin.inputs]:
        raise _lacking(
            index,
            changed,
            "Their recipes have changed since, so they cannot be built here. Give --channel one that holds them,\n"
            f"or move to the current recipes with `gfxforge lock {selection.lock.env}`.",
        )
    planned = [current[pin.name].planned for pin in absent]
    recipes = [package for package in planned if isinstance(package, Planned)]
    return Missing(
        recipes,
        [package for package in in_build_order(recipes) if not at_hand(package, Channel(index.folder))],
        [package for package in planned if not isinstance(package, Planned)],
    )


def wheel_hashes(selection: Selection) -> dict[str, str]:
    return {wheel.name: wheel.sha256 for pin in selection.pins.own for wheel in pin.wheels if wheel.sha256}


def own_packages(selection: Selection, own_channel: OwnChannel, *, build: bool = True) -> list[Listed]:
    """The channel's files for the lock's own packages. Missing ones are built, if the recipes are the locked ones."""
    pins, index = selection.pins, ChannelIndex(own_channel.location)
    missing = missing_from(index, selection, own_channel, build=build)
    if missing.recipes or missing.vendors:
        _build(selection, missing, index, own_channel)
        index = ChannelIndex(own_channel.location)
    listed = [found for pin in pins.own if (found := index.find(pin))]
    if len(listed) < len(pins.own):
        raise _lacking(index, [pin for pin in pins.own if not index.find(pin)], "Index the channel again.")
    resolved = {pin: _with_hashes(pin, found, build) for pin, found in zip(pins.own, listed, strict=True)}
    for pin, found in zip(pins.own, listed, strict=True):
        _check_bytes(pin, found, selection.lock.env)
    if build and any(pin != new for pin, new in resolved.items()):
        _record(selection.lock, resolved)
    if unmet := unmet_needs(listed, pins):
        raise GfxforgeError(
            f"the packages in {index} need what the lock does not hold: {'; '.join(unmet)}.",
            f"A vendor's wheel tells its needs when it is first fetched. Run `gfxforge lock {selection.lock.env}`, "
            "which keeps the other pins, and install again.",
        )
    return listed


def _check_bytes(pin: OwnPin, listed: Listed, env: str) -> None:
    if not pin.sha256:
        return
    found = listed.artifact.sha256
    if listed.record.build_number != pin.number:
        from gfxforge.conda.archive import sha256_as

        found = sha256_as(package_cache.archive(listed.artifact), pin.number)
    if found != pin.sha256:
        fix = (
            "It has the locked inputs and other bytes. `gfxforge verify` on that file shows whether they come from "
            f"its inputs.\nTo accept it, run `gfxforge lock {env} --update-package {pin.name}` with this --channel."
        )
        raise HashMismatchError(listed.artifact.filename, pin.sha256, found, fix)


def _lacking(index: ChannelIndex, pins: Sequence[OwnPin], fix: str) -> GfxforgeError:
    names = ", ".join(f"{pin.name}-{pin.version}-{pin.build}" for pin in pins)
    return GfxforgeError(f"the channel {index} lacks these builds of the lock: {names}.", fix)


def _build(selection: Selection, missing: Missing, index: ChannelIndex, own_channel: OwnChannel) -> None:
    from gfxforge import builder
    from gfxforge.builder.vendor import provide
    from gfxforge.recipes.sources import DebianSource, PypiSource

    assert index.folder
    # Whatever cannot be reached should say so early: first the small files, then gigabytes of wheels, then compiling.
    with scratch_folder(cache_dir()) as folder:
        wanted = (file for package in missing.to_compile for file in package.sources)
        small = {file.staged_name: file for file in wanted if isinstance(file, DebianSource | PypiSource)}
        for file in small.values():
            file.stage(folder)
    if names := [package.name for package in missing.vendors]:
        known = matrix.load()
        stack = known.stack(selection.variant.stack)
        architectures, hashes = known.select([selection.variant.gfx], stack), wheel_hashes(selection)
        provide(names, architectures, stack, index.folder, own_channel.wheels, frozen=own_channel.frozen, pins=hashes)
    builder.build_planned(missing.recipes, index.folder)


def _with_hashes(pin: OwnPin, listed: Listed, installing: bool) -> OwnPin:
    """`pin` with the hashes of the wheels that the channel's package was made from, which must be the locked ones."""
    stated = listed.wheels
    if pin.wheels and not stated:  # a hosting service writes its own index, with the standard fields alone
        if pin.sha256 or not (installing or any(wheel.sha256 for wheel in pin.wheels)):
            return pin
        records = read_index(package_cache.archive(listed.artifact)).get("vendor_wheels", ())
        stated = {record["name"]: record["sha256"] for record in records}
    wheels = []
    for wheel in pin.wheels:
        found = stated.get(wheel.name)
        if not found or wheel.sha256 not in (None, found):
            raise HashMismatchError(
                f"{wheel.name} in {listed.artifact.filename}", wheel.sha256 or "any", found or "none"
            )
        wheels.append(WheelPin(name=wheel.name, version=wheel.version, sha256=found))
    return pin.model_copy(update={"wheels": tuple(wheels)})


def _record(lock: Lock, resolved: Mapping[OwnPin, OwnPin]) -> None:
    """Writes what the first fetch found into the lock, for every variant with those wheels."""
    pins = {
        variant: held.model_copy(update={"own": tuple(resolved.get(pin, pin) for pin in held.own)})
        for variant, held in lock.pins.items()
    }
    in_place = os.access(lock.path.parent, os.W_OK) and not lock.path.is_relative_to(bundled("lockfiles"))
    path = lock.path if in_place else lockfile.output_path(lock.env)
    try:
        write_text(path, lockfile.render(replace(lock, pins=pins)))
    except PermissionError:  # a teammate's project
        log.warning("the hashes of the vendors' wheels are not recorded: you cannot write %s", path)
        return
    log.info("recorded the hashes of the vendors' wheels in %s", path)
