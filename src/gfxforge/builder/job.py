"""Builds what a channel lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge.builder import artifacts, inspection, runner
from gfxforge.conda.archive import numbered
from gfxforge.conda.channel import Channel, Wanted
from gfxforge.core.files import locked
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.core.progress import counted, step
from gfxforge.envs.all_recipes import plan
from gfxforge.matrix import Architecture, Stack
from gfxforge.recipes import preflight
from gfxforge.recipes.planning import Planned, in_build_order


@dataclass(frozen=True)
class Built:
    package: Planned
    file: Path
    # False if the channel had it already.
    new: bool


def build(packages: Sequence[str], architectures: Sequence[Architecture], stack: Stack, channel: Path) -> list[Built]:
    """Builds `packages` with what they need and the stack's own package, and indexes the channel."""
    return build_planned(plan([*packages, f"gfx-stack-{stack.name}"], architectures, stack), channel)


def build_planned(packages: Sequence[Planned], channel: Path) -> list[Built]:
    """Builds exactly `packages`, and what they are built with."""
    target = Channel(channel.absolute())
    ordered = in_build_order(packages)
    preflight.check([package for package in ordered if not target.find(package)])
    target.index()
    done = []
    for package in counted("building", ordered, "packages"):
        stock(package, target)
        done += publish([package], target)
    return done


def at_hand(package: Wanted, channel: Channel) -> Path | None:
    """Every package that passed inspection is also kept in the cache, from which another channel gets it at once."""
    return channel.find(package) or store().find(package)


def stock(package: Planned, channel: Channel) -> Path:
    """Builds `package` into the cache, unless it is there or in `channel`."""
    if file := at_hand(package, channel):
        return file
    built_with = [stock(tool, channel) for tool in package.built_with]
    with locked(cache_entry("locks", f"{package.inputs}.lock"), str(package)):
        if file := at_hand(package, channel):
            return file
        with step(f"building {package}"), runner.built(package, built_with) as fresh:
            inspection.check(package, fresh)
            return store().publish(fresh, package.label)


def publish(packages: Sequence[Planned], channel: Channel) -> list[Built]:
    """Makes each of `packages`, which are at hand, the newest build of its variant, and indexes the channel once."""
    new = []

    def numbered_files() -> Iterator[tuple[Path, str | None]]:
        # This runs under the channel's lock, so no other build takes the same number.
        for package in packages:
            if (file := channel.find(package)) and channel.is_newest(package, file):
                continue
            with numbered(stock(package, channel), channel.next_number(package)) as file:
                new.append(package)
                yield file, package.label

    channel.publish_all(numbered_files())
    done = [Built(package, stock(package, channel), package in new) for package in packages]
    for result in done:
        artifacts.export(result.package, result.file, channel.path)
    return done


def store() -> Channel:
    """Every package that has been built here, with the build number 0."""
    return Channel(cache_tree("packages"))
