"""Builds recipes into a channel."""

from gfxforge.builder.job import Built, build, build_planned
from gfxforge.envs.all_recipes import plan
from gfxforge.recipes.planning import Planned

__all__ = ["Built", "Planned", "build", "build_planned", "plan"]
