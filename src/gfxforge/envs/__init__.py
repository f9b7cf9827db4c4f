"""Env specs, their metapackages, and the conda solver."""

from gfxforge.envs.spec import NAME, Env, files, load, local_names

__all__ = ["NAME", "Env", "files", "load", "local_names"]
