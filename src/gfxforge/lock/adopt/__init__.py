"""`init`: from a project's own dependency files to an env that locks."""

from gfxforge.lock.adopt.choosing import propose
from gfxforge.lock.adopt.proposal import name_for

__all__ = ["name_for", "propose"]
