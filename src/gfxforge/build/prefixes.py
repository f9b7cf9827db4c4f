"""Cached prefixes that hold the current builds of our packages, with the emulator runtime."""

from collections.abc import Sequence
from pathlib import Path

from gfxforge import tools
from gfxforge.build.channel import Channel
from gfxforge.build.job import build_planned
from gfxforge.build.planning import plan
from gfxforge.matrix import Architecture, Stack
from gfxforge.paths import cache_dir

EMULATOR_LABEL = "emulator"


def cached_channel() -> Path:
    return cache_dir("channel")


def emulated_prefix(
    packages: Sequence[str], architecture: Architecture, stack: Stack, extra_specs: Sequence[str] = ()
) -> Path:
    """Builds `packages` if need be, and installs them beside conda-forge's `extra_specs`."""
    channel = cached_channel()
    built = build_planned(plan(packages, [architecture], stack), channel)
    needed = {each.package.name for each in built if each.package.name in packages}
    needed |= {spec.split()[0] for each in built for spec in each.package.depends}
    exact = ["{} =={} {}".format(*each.file.stem.rsplit("-", 2)) for each in built if each.package.name in needed]
    ours = Channel(channel)
    labelled = [ours.folder(EMULATOR_LABEL).as_uri()] if any(each.package.label for each in built) else []
    # conda-forge comes before the main channel, whose `pytorch` is the vendor's.
    channels = [*labelled, tools.conda_forge(), ours.path.as_uri()]
    return tools.environment([*exact[::-1], f"python {stack.python}.*", *sorted(set(extra_specs))], channels)
