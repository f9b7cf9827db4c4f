"""Every recipe that there is: the written ones, and a metapackage for each bundled env."""

from collections.abc import Sequence
from pathlib import Path

from gfxforge.envs import metapackages
from gfxforge.matrix import Architecture, Stack
from gfxforge.recipes.native import Site
from gfxforge.recipes.planning import Planned, plan_among
from gfxforge.recipes.rendering import written_recipes


def recipe_folders() -> list[Path]:
    return [*written_recipes(), *metapackages.recipe_dirs()]


def plan(
    packages: Sequence[str], architectures: Sequence[Architecture], stack: Stack, site: Site | None = None
) -> list[Planned]:
    """`packages` (all, if empty) and what they need of ours, each after what it is built with. Nothing is fetched."""
    return plan_among(recipe_folders(), packages, architectures, stack, site)
