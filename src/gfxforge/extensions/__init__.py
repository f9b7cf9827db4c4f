"""Somebody's own CUDA extension: `add` writes its recipe, and `check` validates its working tree."""
