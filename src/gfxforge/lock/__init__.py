"""Resolving an env, conda and PyPI together, into its lockfile."""
