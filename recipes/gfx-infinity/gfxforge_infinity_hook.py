"""Adapts Infinity's modules as they are imported. Every Python of the prefix runs this, so it imports little."""

import sys

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each module of Infinity's, with our module and function that adapt it.
ADAPTERS = {
    "infinity_emb.transformer.utils_optimum": ("gfxforge_infinity", "adapt"),
    "infinity_emb.transformer.embedder.optimum": ("gfxforge_infinity_models", "adapt_onnx_embedder"),
    "infinity_emb.transformer.embedder.sentence_transformer": ("gfxforge_infinity_models", "adapt_torch_embedder"),
    "infinity_emb.transformer.crossencoder.optimum": ("gfxforge_infinity_models", "adapt_onnx_reranker"),
    "infinity_emb.transformer.classifier.optimum": ("gfxforge_infinity_models", "adapt_onnx_classifier"),
}


class Finder:
    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None" = None, target: object = None) -> "ModuleSpec | None":
        if name not in ADAPTERS:
            return None
        from importlib import import_module
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module
            ours, adapter = ADAPTERS[name]

            def execute_and_adapt(module: "ModuleType") -> None:
                execute(module)
                getattr(import_module(ours), adapter)(module)

            vars(spec.loader)["exec_module"] = execute_and_adapt
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder)
