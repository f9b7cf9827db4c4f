"""BERTs of one layer with random weights, so that MIGraphX has little to compile and nothing is downloaded."""

import string

import torch
from optimum.exporters.onnx import main_export
from sentence_transformers import SentenceTransformer, models
from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizerFast

WIDTH = 32
LABELS = ["sad", "calm", "glad"]


def _bert(folder, kind, task, **settings):
    """A letter is a token. The weights are large enough that each one matters."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    tokens += [f"##{letter}" for letter in string.ascii_lowercase]
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    kind(BertConfig(len(tokens), initializer_range=0.3, **sizes, **settings)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(tokens))
    BertTokenizerFast(folder / "vocab.txt", model_max_length=512).save_pretrained(folder)
    main_export(str(folder), folder / "onnx", task=task, library_name="transformers", do_validation=False)
    return folder


def embedder(folder):
    _bert(folder, BertModel, "feature-extraction")
    layers = [models.Transformer(str(folder)), models.Pooling(WIDTH, "mean")]
    SentenceTransformer(modules=layers, device="cpu").save(str(folder), create_model_card=False)
    return folder


def reranker(folder):
    return _bert(folder, BertForSequenceClassification, "text-classification", num_labels=1)


def classifier(folder):
    return _bert(folder, BertForSequenceClassification, "text-classification", id2label=dict(enumerate(LABELS)))
