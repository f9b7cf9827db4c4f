"""Builds recipes into a channel."""

from gfxforge.build.job import Built, build, build_planned
from gfxforge.build.planning import Planned, plan

__all__ = ["Built", "Planned", "build", "build_planned", "plan"]
