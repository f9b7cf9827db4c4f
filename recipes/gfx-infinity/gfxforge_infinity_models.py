"""Makes Infinity's engines compute what a model's own files describe, and run none of its code unasked.

The ONNX engine takes the first token whatever the model was trained with, leaves out the layers that follow the
pooling, and ignores the model's length limit. The PyTorch engine ignores `--pooling-method`.
"""

import json
from pathlib import Path
from types import ModuleType
from typing import Any

LIBRARY = "sentence_transformers."
WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")


class Repository:
    """A model's files, in a folder or on the Hub."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision, self.is_local = name, revision, Path(name).is_dir()

    def file(self, name: str) -> Path | None:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, HFValidationError, RepositoryNotFoundError

        if self.is_local:
            return path if (path := Path(self.name, name)).is_file() else None
        try:
            return Path(hf_hub_download(self.name, name, revision=self.revision))
        except (EntryNotFoundError, HFValidationError, RepositoryNotFoundError):
            return None

    def document(self, name: str) -> Any:
        return json.loads(path.read_bytes()) if (path := self.file(name)) else {}

    def folder(self, name: str) -> str:
        from huggingface_hub import snapshot_download

        if self.is_local:
            return str(Path(self.name, name))
        return str(Path(snapshot_download(self.name, revision=self.revision, allow_patterns=f"{name}/*"), name))

    def exported_from(self) -> "Repository | None":
        """The model that this is an ONNX copy of. One with weights of its own names its parent, which may differ."""
        from huggingface_hub import list_repo_files, metadata_load

        files = filter(self.file, WEIGHTS) if self.is_local else list_repo_files(self.name, revision=self.revision)
        if set(files) & set(WEIGHTS):
            return None
        name = self.document("config.json").get("_name_or_path")
        if name in (None, "", self.name) and (card := self.file("README.md")):
            name = (metadata_load(card) or {}).get("base_model")
        names = name if isinstance(name, list) else [name]
        return Repository(names[0]) if len(names) == 1 and names[0] else None


def _described_by(model: Repository) -> Repository | None:
    """The repository whose `modules.json` says what follows the transformer."""
    if model.file("modules.json"):
        return model
    origin = model.exported_from()
    return origin if origin and origin.file("modules.json") else None


def _layers_after_transformer(source: Repository) -> list[Any]:
    from sentence_transformers import models

    layers = []
    for entry in source.document("modules.json")[1:]:
        kind = entry["type"].rpartition(".")[2]
        if not entry["type"].startswith(LIBRARY) or kind not in ("Pooling", "Dense", "LayerNorm", "Normalize"):
            raise ValueError(f"{source.name} has a {entry['type']}, which the ONNX engine lacks. Use --engine torch.")
        layer = models.Normalize() if kind == "Normalize" else getattr(models, kind).load(source.folder(entry["path"]))
        layers.append(layer.eval())
    return layers


def _pool_by(layers: list[Any], method: str) -> None:
    from sentence_transformers.models import Pooling

    for layer in layers:
        if isinstance(layer, Pooling):
            vars(layer).update(vars(Pooling(layer.word_embedding_dimension, method)))


def _longest(config: Any, tokenizer: Any) -> int:
    """RoBERTa has two positions more than it can use, which only its tokenizer states."""
    return int(min(config.max_position_embeddings, tokenizer.model_max_length))


def _tokenize(engine: Any, texts: list[Any], length: int) -> dict[str, Any]:
    encoded = engine.tokenizer(texts, max_length=length, padding=True, truncation="longest_first", return_tensors="np")
    return {name: values.astype("int64") for name, values in encoded.items()}


def adapt_onnx_embedder(module: ModuleType) -> None:
    from infinity_emb.log_handler import logger

    embedder = module.OptimumEmbedder
    load = embedder.__init__

    def load_as_described(self: Any, *, engine_args: Any) -> None:
        import torch
        from sentence_transformers.models import Pooling

        name, method = engine_args.model_name_or_path, engine_args.pooling_method.value
        source = _described_by(Repository(name, engine_args.revision))
        layers = _layers_after_transformer(source) if source else []
        has_pooling = any(isinstance(layer, Pooling) for layer in layers)
        if method == "auto" and not has_pooling:
            raise ValueError(
                f"{name} does not say how its tokens are pooled: no modules.json of its own, or of the model that it "
                "was exported from, has a Pooling.\nPass --pooling-method mean or cls, as its model card says."
            )
        load(self, engine_args=engine_args)
        if not has_pooling:
            layers.insert(0, Pooling(self.config.hidden_size, method))
        elif method != "auto":
            _pool_by(layers, method)
        self.text_settings = source.document("sentence_bert_config.json") if source else {}
        logger.info("pooling as %s says: %s", source.name if source and method == "auto" else "the option", layers)

        @torch.inference_mode()  # type: ignore[untyped-decorator]
        def pool(tokens: Any, mask: Any) -> Any:
            if tokens.shape[:2] != mask.shape:
                raise RuntimeError(f"ONNX Runtime returned {tokens.shape[:2]} tokens for a batch of {mask.shape}.")
            features = {"token_embeddings": torch.tensor(tokens).float(), "attention_mask": torch.tensor(mask)}
            return torch.nn.Sequential(*layers)(features)["sentence_embedding"].numpy()

        self.pooling = pool

    def encode_pre(self: Any, sentences: list[str]) -> dict[str, Any]:
        texts = [
            text.strip().lower() if self.text_settings.get("do_lower_case") else text.strip() for text in sentences
        ]
        return _tokenize(self, texts, self.text_settings.get("max_seq_length") or _longest(self.config, self.tokenizer))

    embedder.__init__, embedder.encode_pre = load_as_described, encode_pre


def adapt_onnx_reranker(module: ModuleType) -> None:
    def encode_pre(self: Any, pairs: list[tuple[str, str]]) -> dict[str, Any]:
        # Infinity drops the token types, by which BERT tells the query from the document.
        stripped = [(query.strip(), document.strip()) for query, document in pairs]
        return _tokenize(self, stripped, _longest(self.config, self.tokenizer))

    module.OptimumCrossEncoder.encode_pre = encode_pre


def adapt_onnx_classifier(module: ModuleType) -> None:
    def encode_core(self: Any, sentences: list[str]) -> Any:
        # Infinity runs each text alone, for which MIGraphX compiles anew, and lets it overrun the model's positions.
        length = _longest(self._pipe.model.config, self.tokenizer)
        return self._pipe(sentences, batch_size=len(sentences), padding=True, truncation=True, max_length=length)

    module.OptimumClassifier.encode_core = encode_core


def adapt_torch_embedder(module: ModuleType) -> None:
    embedder = module.SentenceTransformerPatched
    load = embedder.__init__

    def load_and_pool(self: Any, *, engine_args: Any) -> None:
        load(self, engine_args=engine_args)
        if (method := engine_args.pooling_method.value) != "auto":
            _pool_by(list(self), method)

    def module_class(self: Any, reference: str, name: str, trust_remote_code: bool, *rest: Any) -> Any:
        # sentence-transformers trusts any model that lies in a folder, as a downloaded one does.
        if not trust_remote_code and not reference.startswith(LIBRARY):
            raise ValueError(f"{name} brings its own code ({reference}). To run it, pass --trust-remote-code.")
        return super(embedder, self)._load_module_class_from_ref(reference, name, trust_remote_code, *rest)

    embedder.__init__, embedder._load_module_class_from_ref = load_and_pool, module_class
