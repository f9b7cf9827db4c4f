"""What a lock means for its user: what will be compiled, what will run on the CPU, and which pins were moved."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from gfxforge.conda import closure
from gfxforge.envs.catalog import Catalog
from gfxforge.lock.overrides import key
from gfxforge.lock.request import EnvRequests, Stated, VariantRequest
from gfxforge.pins.lockfile import Lock, Pins
from gfxforge.pins.variants import Variant, abbreviate

How = Literal["for the card", "in the prefix", "at import"]


@dataclass(frozen=True)
class Compiled:
    name: str
    version: str | None
    how: How
    variants: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}{f' {self.version}' if self.version else ''}, {self.how}"


@dataclass(frozen=True)
class OnCpu:
    name: str
    version: str | None
    instead_of: str | None
    variants: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} {self.version}" + f", in place of {self.instead_of}" * bool(self.instead_of)


@dataclass(frozen=True)
class Moved:
    name: str
    asked: str
    locked: str
    origin: str
    variants: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} {self.asked} -> {self.locked} ({self.origin})"


Item = TypeVar("Item", Compiled, OnCpu, Moved)


@dataclass(frozen=True)
class Verdict:
    compiled: list[Compiled]
    cpu: list[OnCpu]
    moved: list[Moved]


def of(lock: Lock, requests: EnvRequests, catalog: Catalog, *, project_compiles: bool) -> Verdict:
    """Under the emulator all but the kernels runs on the CPU, so that list is for the real cards."""
    variants = list(lock.pins)
    real = [variant for variant in variants if variant.runtime == "rocm"]
    project = [Compiled("this project's own kernels", None, "at import")] * project_compiles
    return Verdict(
        _merged({one: [*_compiled(lock.pins[one], one, catalog), *project] for one in variants}),
        _merged({one: _on_cpu(lock.pins[one], requests.of(one)) for one in real}),
        _merged({one: _moved(lock.pins[one], requests.of(one)) for one in variants}),
    )


def versions(pins: Pins) -> dict[str, str]:
    """By the name that `overrides.key` gives, which our ports share with the distributions that they are."""
    found = {key(pin.name): pin.version for pin in pins.conda}
    found |= {key(name): pin.version for pin in pins.own for name in (pin.name, pin.name.removesuffix("-rocm"))}
    return found | {key(pin.name): pin.version for pin in pins.distributions if pin.version}


def allows(stated: Stated, version: str) -> bool:
    with suppress(InvalidSpecifier, InvalidVersion):
        return SpecifierSet(re.sub(r"(^|,)(?=\d)", r"\1==", stated.bound)).contains(version, prereleases=True)
    from rattler import PackageRecord

    return closure.parse(f"any {stated.bound}").matches(PackageRecord("any", version, "0", 0, "noarch"))


def _merged(by_variant: dict[Variant, Iterable[Item]]) -> list[Item]:
    holders: dict[Item, list[Variant]] = defaultdict(list)
    for variant, items in by_variant.items():
        for item in dict.fromkeys(items):
            holders[item].append(variant)
    everything = list(by_variant)
    merged = (replace(item, variants=tuple(map(str, abbreviate(held, everything)))) for item, held in holders.items())
    return sorted(merged, key=str)


def _compiled(pins: Pins, variant: Variant, catalog: Catalog) -> Iterator[Compiled]:
    ours, ported = catalog.packages(variant), {pin.package for pin in pins.ported}
    for own in pins.own:
        if own.name in ported or ours[own.name].is_port:
            yield Compiled(own.name, own.version, "for the card")
    for pin in pins.pypi:
        if not pin.is_wheel:
            yield Compiled(pin.name, pin.version, "in the prefix")
        if pin.name in pins.compile_at_import:
            yield Compiled(pin.name, pin.version, "at import")


def _on_cpu(pins: Pins, request: VariantRequest) -> Iterator[OnCpu]:
    accepted = {request.rules.verdict(name, "pypi").rule: name for name in sorted(request.accept_cpu)}
    instead = {rule.with_: name for rule, name in accepted.items() if rule and rule.on_cpu}
    held = {key(pin.name): pin.version for pin in pins.conda} | {pin.name: pin.version for pin in pins.pypi}
    for name, version in held.items():
        if name in instead or request.rules.cpu_only.match(name):
            yield OnCpu(name, version, instead.get(name))


def _moved(pins: Pins, request: VariantRequest) -> Iterator[Moved]:
    locked, seen = versions(pins), set()
    for stated in request.lifted:
        public = replace(stated, bound=re.sub(r"\+[^,]*", "", stated.bound))
        if (version := locked.get(stated.name)) and stated.name not in seen and not allows(public, version):
            seen.add(stated.name)
            yield Moved(stated.name, stated.bound, version, re.sub(r"^/.*/(?=[^/]+$)", "", stated.origin))
