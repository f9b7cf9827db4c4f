"""The PyPI half of a lock: uv on top of the conda packages, and where its files come from."""
