"""Infinity's engines with no options, against sentence-transformers. The infinity env's own pytest runs this."""

import gc
import json
import shutil
from contextlib import suppress

import gfxforge_infinity
import numpy as np
import onnxruntime
import pytest
import torch
from infinity_emb import EngineArgs
from infinity_emb.inference.select_model import select_model
from optimum.exporters.onnx import main_export
from sentence_transformers import CrossEncoder, SentenceTransformer, models
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification, BertModel

MODEL, ONNX_EXPORT = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
TEXTS = ["Tea", " A wavefront has sixty-four lanes.", "The scan shows a small lesion in the liver. " * 70]
WIDTH = 16


def load(model, engine="optimum", **options):
    arguments = EngineArgs(model_name_or_path=str(model), engine=engine, device="cpu", model_warmup=False, **options)
    return select_model(arguments)[0][0]


def answer(engine, inputs=TEXTS):
    return engine.encode_post(engine.encode_core(engine.encode_pre(inputs)))


def assert_embeds_as(engine, reference):
    expected = SentenceTransformer(str(reference), device="cpu").encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(answer(engine), expected, rtol=0, atol=1e-5)


def small_bert(folder, kind, task, labels=1):
    """Random weights, large enough that every input matters, and their export in `onnx/`."""
    torch.manual_seed(0)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    kind(BertConfig(**sizes, num_labels=labels, initializer_range=0.5)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
    main_export(str(folder), folder / "onnx", task=task, library_name="transformers", do_validation=False)
    return folder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return small_bert(tmp_path_factory.mktemp("bert"), BertModel, "feature-extraction")


@pytest.fixture
def make(bert, tmp_path):
    def make(pooling, *layers):
        folder = tmp_path / pooling
        modules = [models.Transformer(str(bert), max_seq_length=20), models.Pooling(WIDTH, pooling), *layers]
        SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)
        shutil.copy(bert / "onnx/model.onnx", folder)
        return folder

    return make


def test_an_export_on_the_hub_is_pooled_and_cut_as_the_model_it_came_from():
    assert_embeds_as(load(ONNX_EXPORT), MODEL)


@pytest.mark.parametrize("pooling", models.Pooling.POOLING_MODES)
def test_each_pooling(make, pooling):
    folder = make(pooling)
    before = sorted(folder.rglob("*"))
    assert_embeds_as(load(folder), folder)
    assert sorted(folder.rglob("*")) == before


def test_the_layers_after_the_pooling(make):
    folder = make("mean", models.Dense(WIDTH, 8), models.LayerNorm(8), models.Normalize())
    assert_embeds_as(load(folder), folder)


@pytest.mark.parametrize("engine", ["optimum", "torch"])
def test_the_option_outranks_the_model(make, engine):
    assert_embeds_as(load(make("mean"), engine, pooling_method="cls"), make("cls"))


def test_a_model_that_does_not_say_is_refused_though_its_parent_does(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "tuned")
    (folder / "README.md").write_text(f"---\nbase_model: {MODEL}\n---\n")
    with pytest.raises(ValueError, match="Pass --pooling-method"):
        load(folder)
    assert_embeds_as(load(folder, pooling_method="mean"), folder)


def test_rows_for_another_length_are_an_error(make):
    engine = load(make("cls"))
    stale = engine.encode_core(engine.encode_pre(TEXTS[:1]))
    with pytest.raises(RuntimeError, match="tokens for a batch of"):
        engine.encode_post(stale | {"attention_mask": engine.encode_pre(TEXTS[1:2])["attention_mask"]})


def test_a_providers_session_replaces_the_one_that_optimum_opened(make, monkeypatch):
    def sessions():
        gc.collect()
        return sum(issubclass(type(instance), onnxruntime.InferenceSession) for instance in gc.get_objects())

    monkeypatch.setattr(gfxforge_infinity, "ORDER", ("CPUExecutionProvider",))  # the path that a GPU's provider takes
    folder, before = make("mean"), sessions()
    engine = load(folder)
    assert sessions() == before + 1
    assert_embeds_as(engine, folder)


def test_a_reranker_tells_the_query_from_the_document(tmp_path):
    folder = small_bert(tmp_path, BertForSequenceClassification, "text-classification")
    pairs = [("What is in the liver?", text) for text in TEXTS]
    expected = CrossEncoder(str(folder), device="cpu").predict(pairs, activation_fct=torch.nn.Identity())
    np.testing.assert_allclose(answer(load(folder), pairs), expected, rtol=0, atol=1e-4)


def test_a_classifier_cuts_a_long_text_as_the_pytorch_engine_does(tmp_path):
    folder = small_bert(tmp_path, BertForSequenceClassification, "text-classification", labels=3)
    found, expected = (
        [[label["score"] for label in labels] for labels in answer(load(folder, engine))]
        for engine in ("optimum", "torch")
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("engine", ["optimum", "torch"])
@pytest.mark.parametrize("place", ["config.json", "modules.json"])
def test_a_models_own_code_runs_only_when_asked(make, tmp_path, engine, place):
    folder, mark = make("mean"), tmp_path / "ran"
    (folder / "own.py").write_text(
        "from sentence_transformers.models import Pooling\nfrom transformers import BertConfig\n"
        f"class OwnConfig(BertConfig): pass\nopen({str(mark)!r}, 'w').close()\n"
    )
    document = json.loads((folder / place).read_text())
    if place == "config.json":
        document["auto_map"] = {"AutoConfig": "own.OwnConfig"}
    else:
        document[1]["type"] = "own.Pooling"
    (folder / place).write_text(json.dumps(document))
    if place == "config.json":
        load(folder, engine)  # as the BERT that transformers has
    else:
        with pytest.raises(ValueError, match=r"own\.Pooling"):
            load(folder, engine)
    assert not mark.exists()
    if engine == "torch":
        with suppress(ValueError):  # transformers may refuse the class, once it has run the file
            load(folder, engine, trust_remote_code=True)
        assert mark.exists()
