"""Writing an env's lockfile, and telling offline whether it is still right."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from rattler import RepoDataRecord

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import read_text, write_text
from gfxforge.core.progress import log, step
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels
from gfxforge.envs.spec import Env
from gfxforge.lock import pixi_manifest
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.pypi_layer import PypiLayer
from gfxforge.lock.request import EnvRequests
from gfxforge.lock.resolver import Resolver
from gfxforge.pins import lockfile
from gfxforge.pins.channel_index import ChannelIndex
from gfxforge.pins.lockfile import Lock, OwnPin, Pins, PypiPin
from gfxforge.pins.variants import EVERYWHERE, Variant


@dataclass(frozen=True)
class Update:
    """Which pins may move although they still fit."""

    everything: bool = False
    names: Collection[str] = ()

    def spare(self, pins: Pins) -> Pins:
        """`pins` less those."""
        named = {canonicalize_name(name) for name in self.names}

        def stays(name: str) -> bool:
            return not self.everything and canonicalize_name(name) not in named

        return pins.model_copy(
            update={
                "own": tuple(
                    pin if stays(pin.name) else pin.model_copy(update={"number": 0, "sha256": None}) for pin in pins.own
                ),
                "conda": tuple(pin for pin in pins.conda if stays(pin.name)),
                "pypi": tuple(pin for pin in pins.pypi if stays(pin.name)),
            }
        )


@dataclass(frozen=True)
class Outcome:
    lock: Lock
    written: bool
    changes: list[str]


def lock(env: Env, catalog: Catalog, update: Update, channel: str = "channel") -> Outcome:
    """Our own packages are also pinned by sha256, as far as `channel` or the earlier lock has them."""
    earlier = _earlier(env, update)
    with step(f"locking {env.name}"):
        requests = EnvRequests(env, catalog.matrix)
        for change in dict.fromkeys(change for variant in requests.variants for change in requests.of(variant).changes):
            log.info("  %s", change)
        path = lockfile.output_path(env.name)
        index = ChannelIndex(channel)
        hashed = {
            variant: pins.model_copy(update={"own": tuple(map(index.with_hash, pins.own))})
            for variant, pins in _resolve(requests, catalog, earlier, update, path)
        }
        fresh = Lock(path, env.name, requests.digest(), hashed)
    held = {canonicalize_name(name.split()[0]) for pins in fresh.pins.values() for name in pins.versions()}
    for name in (*update.names, *env.file.where_available):
        if canonicalize_name(name) not in held:
            log.warning("no variant of %s holds %s", env.name, name)
    text = lockfile.render(fresh)
    written = not path.is_file() or read_text(path).replace("\r\n", "\n") != text
    if written:
        write_text(path, text)
    pixi_manifest.synchronise(env, fresh)
    if earlier and (lost := _lost_hashes(earlier, fresh)):
        log.warning(
            "%s: these have lost their sha256, and are pinned by inputs until they are built and locked again: %s",
            env.name,
            _listed(lost),
        )
    return Outcome(fresh, written, _changes(earlier.pins, fresh.pins) if earlier else [])


def pinned_by_inputs(held: Lock) -> str:
    """Our packages whose bytes the lock does not know. One with a wheel not yet fetched is `unresolved` instead."""
    own = (pin for pins in held.pins.values() for pin in pins.own)
    return _listed(pin for pin in own if not pin.sha256 and not any(wheel.unresolved for wheel in pin.wheels))


def _lost_hashes(earlier: Lock, fresh: Lock) -> list[OwnPin]:
    hashed = {(variant, pin.name) for variant, pins in earlier.pins.items() for pin in pins.own if pin.sha256}
    now = ((variant, pin) for variant, pins in fresh.pins.items() for pin in pins.own)
    return [pin for variant, pin in now if not pin.sha256 and (variant, pin.name) in hashed]


def _listed(pins: Iterable[OwnPin]) -> str:
    """Such as `gfx-toolkit, monai-rocm (gfx90a, gfx950)`."""
    builds: dict[str, set[str]] = defaultdict(set)
    for pin in pins:
        builds[pin.name] |= {pin.build.rpartition("_")[0]} - {""}
    return ", ".join(name + (f" ({', '.join(sorted(of))})" if of else "") for name, of in sorted(builds.items()))


def _earlier(env: Env, update: Update) -> Lock | None:
    """The lock whose pins are kept. A new env starts from those of the env that it extends, which have been tested."""
    for ancestor in reversed(env.lineage):
        if path := lockfile.find(ancestor.name):
            try:
                return lockfile.read(path)
            except GfxforgeError as error:
                if not update.everything:
                    error.fix = f"Restore it, or give up its pins with `gfxforge lock --update {ancestor.name}`."
                    raise
    return None


def _resolve(
    requests: EnvRequests, catalog: Catalog, earlier: Lock | None, update: Update, path: Path
) -> Iterator[tuple[Variant, Pins]]:
    before = earlier.pins if earlier else {}
    kept = {variant: update.spare(pins) for variant, pins in before.items()}
    channels = Channels(requests.of(requests.variants[0]).channels)
    wanted = {pin for pins in kept.values() for pin in pins.conda if pin.channel in channels.urls}
    records = channels.records(wanted)
    for file in sorted(pin.file for pin in wanted - records.keys()):
        log.warning("%s is no longer in its channel's index, so its pin cannot be kept", file)
    same_request = earlier and not earlier.edited and earlier.request == requests.digest()
    pypi = PypiLayer(path.parent)
    # What earlier variants chose, so that variants differ only where they must. It is kept by runtime, because
    # the emulator's BLAS and OpenMP come with CPU PyTorch and do not suit ROCm's.
    chosen: dict[str, dict[str, RepoDataRecord]] = defaultdict(dict)
    chosen_pypi: dict[str, PypiPin] = {}
    for variant in requests.variants:
        held = kept.get(variant, Pins())
        favoured = chosen[variant.runtime] | {pin.name: records[pin] for pin in held.conda if pin in records}
        kept_pypi = chosen_pypi | {pin.name: pin for pin in held.pypi}
        settled = held if same_request and held == before.get(variant) else None
        try:
            resolver = Resolver(variant, requests.of(variant), catalog, channels, favoured)
            pins, solution = resolver.resolve(pypi, list(kept_pypi.values()), settled)
        except GfxforgeError as error:
            where = "" if variant == EVERYWHERE else f" for {variant}"
            error.message = f"cannot lock {requests.env.name}{where}: {error.message}"
            raise
        own = {pin.name: pin for pin in held.own}
        repinned = tuple(solution.own[pin.name].repin(own.get(pin.name)) for pin in pins.own)
        chosen[variant.runtime] = {**solution.others, **chosen[variant.runtime]}
        chosen_pypi = {pin.name: pin for pin in pins.pypi} | chosen_pypi
        yield variant, pins.model_copy(update={"own": repinned})


def _changes(before: Mapping[Variant, Pins], after: Mapping[Variant, Pins]) -> list[str]:
    """Other people's packages that came, went or moved."""
    lines = set()
    for variant in before.keys() & after.keys():
        old, new = (pins[variant].model_copy(update={"own": ()}).versions() for pins in (before, after))
        for name in old.keys() | new.keys():
            if old.get(name) != new.get(name):
                lines.add(f"{name}: {old.get(name, 'new')} -> {new.get(name, 'removed')}")
    return sorted(lines)


def check(env: Env, catalog: Catalog) -> list[str]:
    """Why the env's lock is stale. Nothing is fetched or solved."""
    path = lockfile.find(env.name)
    if not path:
        return ["it has no lockfile"]
    held, requests = lockfile.read(path), EnvRequests(env, catalog.matrix)
    reasons = ["its lockfile was edited by hand"] if held.edited else []
    if added := [variant for variant in requests.variants if variant not in held.pins]:
        reasons.append(f"it is not locked for {', '.join(map(str, added))}")
    elif held.request != requests.digest():
        reasons.append("what it asks for has changed")
    for variant in filter(held.pins.__contains__, requests.variants):
        pins, current, rules = held.pins[variant], catalog.packages(variant), requests.of(variant).rules
        for pin in pins.own:
            if pin.name not in current:
                reasons.append(f"{pin.name} has no recipe any more")
            elif current[pin.name].pin.inputs != pin.inputs:
                reasons.append(f"the inputs of {pin.name} have changed")
            elif current[pin.name].repin(pin) != pin:
                reasons.append(f"the wheels of {pin.name} have been fetched since")
        reasons += [f"{pin.name} now has a recipe of its own" for pin in pins.conda if pin.name in current]
        reasons += [
            f"{objection.name} {objection.reason}"
            for held_pins in (pins.conda, pins.pypi)
            for objection in objections(held_pins, rules)
        ]
    if manifest := pixi_manifest.out_of_step(env, held):
        reasons.append(f"the dependencies in {manifest} are not the locked ones")
    return list(dict.fromkeys(reasons))
