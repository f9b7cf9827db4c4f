"""Builds what a channel lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge.build import artifacts, gate, preflight, runner
from gfxforge.build.channel import Channel, build_number
from gfxforge.build.native import Site
from gfxforge.build.planning import Planned, in_build_order, plan
from gfxforge.files import locked
from gfxforge.matrix import Architecture, Stack
from gfxforge.paths import cache_dir
from gfxforge.progress import step


@dataclass(frozen=True)
class Built:
    package: Planned
    file: Path
    # False if the channel had it already.
    new: bool


def build(
    packages: Sequence[str],
    architectures: Sequence[Architecture],
    stack: Stack,
    channel: Path,
    site: Site | None = None,
) -> list[Built]:
    """Builds `packages` with what they need and the stack's own package, and indexes the channel."""
    return build_planned(plan([*packages, f"gfx-stack-{stack.name}"], architectures, stack, site), channel)


def build_planned(packages: Sequence[Planned], channel: Path) -> list[Built]:
    """Builds exactly `packages`, and what they are built with."""
    target = Channel(channel.absolute())
    ordered = in_build_order(packages)
    preflight.check([package for package in ordered if not target.find(package)])
    target.index()
    done: dict[Planned, Built] = {}
    for package in ordered:
        if file := target.find(package):
            done[package] = Built(package, file, new=False)
        else:
            done[package] = _add(package, [done[each].file for each in package.built_with], target)
        artifacts.export(package, done[package].file, target.path)
    return list(done.values())


def _add(package: Planned, built_with: list[Path], channel: Channel) -> Built:
    # Every package that passed the gate is also kept in the cache, from which another channel gets it at once.
    store = Channel(cache_dir("packages"))
    with locked(cache_dir("locks") / f"{package.inputs}.lock", str(package)):
        if file := channel.find(package):
            return Built(package, file, new=False)
        number = channel.next_number(package)
        file = store.find(package)
        if not file or build_number(file) < number:
            with step(f"building {package}"), runner.built(package, number, built_with) as fresh:
                gate.check(package, fresh)
                file = store.publish(fresh, package.label)
        return Built(package, channel.publish(file, package.label), new=True)
