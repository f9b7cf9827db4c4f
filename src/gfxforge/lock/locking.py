"""Writing an env's lockfile, and telling offline whether it is still right."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import read_text, write_text
from gfxforge.core.progress import log, step
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.spec import Env
from gfxforge.lock import changes, pixi_manifest, porting, verdict, why
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.request import EnvRequests
from gfxforge.lock.variant_set import VariantSet
from gfxforge.lock.verdict import Verdict
from gfxforge.pins import lockfile
from gfxforge.pins.channel_index import ChannelIndex
from gfxforge.pins.lockfile import Lock, OwnPin, Pins


@dataclass(frozen=True)
class Update:
    """Which pins may move although they still fit."""

    everything: bool = False
    names: Collection[str] = ()
    variants: bool = False  # the lock gains the stacks and the cards that it lacks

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
                "ported": tuple(pin for pin in pins.ported if stays(pin.name)),
            }
        )


@dataclass(frozen=True)
class Outcome:
    lock: Lock
    written: bool
    changes: list[str]
    verdict: Verdict
    unmoved: list[str]  # why each package that was to be updated has stayed


def lock(env: Env, catalog: Catalog, update: Update, channel: str = "channel") -> Outcome:
    """Our own packages are also pinned by sha256, as far as `channel` or the earlier lock has them."""
    earlier = _earlier(env, update)
    with step(f"locking {env.name}"):
        path = lockfile.output_path(env.name)
        locked = earlier.pins if earlier and earlier.path == path.resolve() else {}
        requests = EnvRequests(env, catalog.matrix, None if update.variants else locked)
        same_request = bool(earlier and not earlier.edited and earlier.request == requests.digest(earlier.pins))
        before = earlier.pins if earlier else {}
        kept = {variant: update.spare(pins) for variant, pins in before.items()}
        settled = {variant: pins for variant, pins in kept.items() if same_request and pins == before[variant]}
        # What did not fit before does not fit now, unless something may move.
        retry = not (locked and same_request) or update.variants or update.everything
        index = ChannelIndex(channel)
        variant_set = VariantSet(requests, catalog, path.parent, kept, settled)
        solved = variant_set.resolve(locked, retry=retry)
        hashed = {
            variant: pins.model_copy(update={"own": tuple(map(index.with_hash, pins.own))})
            for variant, pins in solved.items()
        }
        fresh = Lock(path, env.name, requests.digest(hashed), hashed)
    held = {canonicalize_name(name.split()[0]) for pins in fresh.pins.values() for name in pins.versions()}
    substitutes = requests.of(next(iter(hashed))).rules.substitutes()
    for name in (*update.names, *env.file.where_available):
        if not held & {canonicalize_name(name), substitutes.get(name)}:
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
    variants = changes.of_variants(locked, fresh.pins) if locked else []
    found = verdict.of(fresh, requests, catalog, project_compiles=bool(variant_set.for_project))
    unmoved = [reason for name in update.names if (reason := why.unmoved(name, before, fresh, variant_set))]
    return Outcome(fresh, written, variants + changes.between(before, fresh.pins), found, unmoved)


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
                if (
                    ancestor is env
                    and not re.search(r"(?m)^# Written by `gfxforge lock`|^<{7} ", read_text(path))
                    and path.stat().st_size
                ):
                    error.fix = "Another tool may have written it, so it is not replaced. Move it, or rename the env."
                    raise
                if not update.everything:
                    error.fix = f"Restore it, or give up its pins with `gfxforge lock --update {ancestor.name}`."
                    raise
    return None


def check(env: Env, catalog: Catalog) -> list[str]:
    """Why the env's lock is stale. Nothing is fetched or solved."""
    path = lockfile.find(env.name)
    if not path:
        return ["it has no lockfile"]
    held = lockfile.read(path)
    requests = EnvRequests(env, catalog.matrix, held.pins)
    reasons = ["its lockfile was edited by hand"] if held.edited else []
    if held.request != requests.digest():
        # Of the stacks and runtimes that it leaves to the matrix, a lock lacks those that did not fit.
        stacks, _, runtimes = map(set, zip(*held.pins, strict=True)) if held.pins else (set(), set(), set())
        added = [
            variant
            for variant in requests.variants
            if variant not in held.pins
            and (
                variant.stack in stacks or env.names("stacks") or not stacks & {one.stack for one in requests.variants}
            )
            and (variant.runtime in runtimes or env.names("runtimes"))
        ]
        reasons.append(
            f"it is not locked for {', '.join(map(str, added))}" if added else "what it asks for has changed"
        )
    for variant in filter(held.pins.__contains__, requests.variants):
        pins, current, rules = (
            held.pins[variant],
            porting.packages(catalog, held, variant, None),
            requests.of(variant).rules,
        )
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
            for held_pins in (pins.conda, pins.distributions)
            for objection in objections(held_pins, rules)
        ]
    if manifest := pixi_manifest.out_of_step(env, held):
        reasons.append(f"the dependencies in {manifest} are not the locked ones")
    return list(dict.fromkeys(reasons))
