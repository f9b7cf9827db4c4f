"""Builds recipes into a channel."""

from gfxforge.builder.job import build, build_planned
from gfxforge.envs.all_recipes import plan

__all__ = ["build", "build_planned", "plan"]
