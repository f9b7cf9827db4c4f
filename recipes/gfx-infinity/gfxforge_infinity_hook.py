"""Applies `gfxforge_infinity` when Infinity is imported. Every Python of the prefix runs this, so it imports little."""

import sys

MODULE = "infinity_emb.transformer.utils_optimum"


class Finder:
    @staticmethod
    def find_spec(name: str, path: list[str] | None, target: object = None) -> object:
        if name != MODULE:
            return None
        from importlib.machinery import PathFinder

        import gfxforge_infinity

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: object) -> None:
                execute(module)
                gfxforge_infinity.adapt(module)

            spec.loader.exec_module = execute_and_adapt
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder)
