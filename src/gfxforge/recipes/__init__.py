"""Recipes before anything is built: rendering, planning, sources and the vendors' recipes."""
