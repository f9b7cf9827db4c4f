"""Why a lock holds a package, and why it holds that version."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rattler import Version

from gfxforge.conda import closure
from gfxforge.core.errors import GfxforgeError
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Solution
from gfxforge.filter import family
from gfxforge.lock import porting, verdict
from gfxforge.lock.conflicts import ConflictError
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi import solve
from gfxforge.lock.request import EnvRequests, PypiRequirement
from gfxforge.lock.resolver import Resolver, python_of
from gfxforge.lock.variant_set import VariantSet, summary
from gfxforge.pins.lockfile import Lock, Pins
from gfxforge.pins.variants import Variant

_PROJECT = "this project's own kernels"


@dataclass(frozen=True)
class Reason:
    name: str
    version: str | None
    chains: list[tuple[str, ...]]  # a shortest one from each thing that the env asks for


def holds(pins: Pins, name: str) -> bool:
    return key(name) in (*_names(pins), *pins.from_conda)


def _names(pins: Pins) -> dict[str, str]:
    """Each package, by every name that a user may know it by."""
    held = {key(pin.name.removesuffix("-rocm")): pin.name for pin in pins.own}
    held |= {key(pin.name): pin.name for pin in pins.conda} | {key(pin.name): pin.name for pin in pins.own}
    return held | {pin.name: pin.name for pin in pins.distributions}


def chains(name: str, lock: Lock, variant: Variant, requests: EnvRequests, catalog: Catalog) -> Reason:
    pins = lock.pins[variant]
    held = _names(pins)
    if not holds(pins, name):
        guess = "".join(f"Did you mean {held[close]}?" for close in difflib.get_close_matches(key(name), held, 1))
        raise GfxforgeError(f"{lock.path} does not hold {name} for {variant}.", guess)
    roots, needs, packages = _graph(lock, variant, VariantSet(requests, catalog, lock.path.parent, {variant: pins}, {}))
    target = held.get(key(name)) or packages.get(key(name), name)
    found = (closure.reach([root], needs).get(target) for root in dict.fromkeys(roots))
    return Reason(
        target, verdict.versions(pins).get(key(target)), sorted(filter(None, found), key=lambda one: (len(one), one))
    )


def _graph(
    lock: Lock, variant: Variant, variants: VariantSet
) -> tuple[list[str], dict[str, list[str]], dict[str, str]]:
    """What the env asks for, what each package needs, and the conda package that brings each distribution."""
    pins, request = lock.pins[variant], variants.requests.of(variant)
    resolver = Resolver(variant, request, variants.catalog, variants.channels, {})
    ours = porting.packages(variants.catalog, lock, variant, None)
    solution = Solution(
        {pin.name: ours[pin.name] for pin in pins.own if pin.name in ours},
        {pin.name: variants.records[pin] for pin in pins.conda if pin in variants.records},
        {},
    )
    needs: dict[str, list[str]] = defaultdict(list)
    for name, record in {**solution.others, **{name: own.record for name, own in solution.own.items()}}.items():
        needs[name] = [resolver.package_for(closure.name_of(spec)) for spec in record.depends]
    roots = [*map(closure.name_of, resolver.specs), *[_PROJECT] * bool(variants.for_project)]
    needs[_PROJECT] += variants.for_project
    needs["pytorch"].append("gfx-runtime")
    packages = {}
    if pins.distributions or pins.from_conda:
        present = resolver.stand_ins(solution)
        present = {name: one for name, one in present.items() if name not in (pin.name for pin in pins.distributions)}
        packages = {name: stand_in.package for name, stand_in in present.items()}
        guarded = [name for name in resolver.suppliers if name in present]
        problem = variants.pypi.problem(
            resolver.for_pypi(solution), present, guarded, python_of(solution), pins.distributions
        )
        asked, graph = solve.graph(problem)
        roots += [packages.get(name, name) for name in asked]
        roots += [
            pin.name for pin in pins.distributions if pin.path and not any(pin.name in some for some in graph.values())
        ]
        for name, needed in graph.items():
            needs[packages.get(name, name)] += [packages.get(one, one) for one in needed]
        for ported in pins.ported:
            needs[ported.name].append(ported.package)
        for pin in pins.pypi:
            needs[pin.name] += map(closure.name_of, request.rules.libraries(pin.name))
            if pin.name in pins.compile_at_import or not pin.is_wheel:
                (code,) = variants.pypi.code([pin], request, {})
                needs[pin.name] += [*code.compilers, *code.at_import]
                built_with = variants.pypi.needs_to_build(pin, request, present)
                needs[pin.name] += [
                    packages.get(one, one) for line in built_with for one in map(key, re.findall(r"^[\w.-]+", line))
                ]
    return roots, needs, packages


def unmoved(name: str, before: Mapping[Variant, Pins], lock: Lock, variants: VariantSet) -> str | None:
    """Why a package that was to be updated is where it was, if it is."""
    wanted = key(name)
    both = {
        one: [verdict.versions(pins[one]).get(wanted) for pins in (before, lock.pins)]
        for one in lock.pins
        if one in before
    }
    if any(old != new for old, new in both.values()) or not (held := [one for one, pair in both.items() if pair[0]]):
        return None
    variant, pins = held[0], lock.pins[held[0]]
    request, version = variants.requests.of(variant), both[variant][0]
    start = f"{name} stays at {version}"
    if request.python and wanted in (family.PYTHON, *family.NAMES.values()):
        return f"{start}: the stack {variant.stack} sets its version"
    from_pypi = next((pin for pin in pins.distributions if pin.name == wanted), None)
    if from_pypi and (from_pypi.url or from_pypi.path or from_pypi.git):
        return f"{start}: it is taken from a URL or a folder, which has no other"
    if not from_pypi and wanted not in (key(pin.name) for pin in pins.conda):
        return f"{start}: its recipe sets its version"
    newer = [one for one in _offered(wanted, pins, variants, variant) if _is_after(one, version or "")]
    if not newer:
        return f"{start}: there is no later release"
    for stated in request.holding:
        if stated.name == wanted and not any(verdict.allows(stated, one) for one in newer):
            return f"{start}: {stated.origin} asks for {stated.bound}"
    if from_pypi:
        later = replace(request, constraints=(*request.constraints, PypiRequirement(wanted, f"{wanted}>{version}")))
    else:
        package = next(pin.name for pin in pins.conda if key(pin.name) == wanted)
        later = replace(request, limits=(*request.limits, f"{package} >{version}"))
    try:
        favoured = {pin.name: variants.records[pin] for pin in pins.conda if pin in variants.records}
        Resolver(variant, later, variants.catalog, variants.channels, favoured).resolve(variants.pypi, pins)
    except ConflictError as error:
        return f"{start}: no later release fits: {_cause(error)}"
    if request.as_of and (from_pypi or wanted == "numpy"):
        return f"{start}: the env is `as_of: {request.as_of}`. For a later release, give it a bound under `overrides`"
    return f"{start}: a later release needs other pins to move, which `--update` allows"


def _cause(error: ConflictError) -> str:
    text = summary(error)
    return re.sub(r"^.*?(?=Because )|,? we can conclude.*", "", text) if "Because " in text else text


def _offered(name: str, pins: Pins, variants: VariantSet, variant: Variant) -> set[str]:
    if package := next((pin.name for pin in pins.conda if key(pin.name) == name), None):
        return {str(record.version) for record in variants.channels.matching([package])}
    files = variants.pypi.routes(variants.requests.of(variant)).files(name)
    return {str(file.version) for file in files if file.version and not file.yanked and not file.version.is_prerelease}


def _is_after(one: str, other: str) -> bool:
    return Version(one) > Version(other)
