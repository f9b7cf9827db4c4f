"""Each of Infinity's engines gives what the model gives when run directly on the CPU, and gives it on the card."""

import fallback
import numpy as np
import onnxruntime
import pytest
import small_models
import torch
from huggingface_hub import hf_hub_download
from server import serving
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
# Of different lengths, so that padding which leaks into the mean shows.
TEXTS = [
    "A wavefront has sixty-four lanes.",
    "Tea",
    "The scan shows a small lesion in the left lobe of the liver, unchanged since the spring.",
    "Größe, 速度 and naïveté",
]
SHORT, LONG = TEXTS[1:2], TEXTS[2:3]
QUERY = "What is in the liver?"

ON_HARDWARE = "emulat" not in torch.cuda.get_device_name(0).lower()
HAS_PROVIDER = ON_HARDWARE or fallback.ORDER[0] in onnxruntime.get_available_providers()
# For vectors of length 1, and scores of about 1, in float32. GPUs may multiply in a shorter format.
TOLERANCE = 2e-3 if ON_HARDWARE else 1e-5

# The emulator runs PyTorch's own operators on the CPU.
TORCH = pytest.param("torch", marks=() if ON_HARDWARE else pytest.mark.no_kernel)
ONNX = pytest.param("optimum", marks=() if HAS_PROVIDER else pytest.mark.no_kernel)


def one_at_a_time(kind, name, inputs):
    tokenizer, model = AutoTokenizer.from_pretrained(name), kind.from_pretrained(name)
    with torch.no_grad():
        return [model(**tokenizer(*texts, return_tensors="pt"))[0] for texts in inputs]


def embeddings(name, texts):
    """The mean over tokens, normalised."""
    means = [tokens.mean(1) for tokens in one_at_a_time(AutoModel, name, zip(texts))]
    return torch.nn.functional.normalize(torch.cat(means))


def logits(name, inputs):
    return torch.cat(one_at_a_time(AutoModelForSequenceClassification, name, inputs))


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected.numpy(), rtol=0, atol=TOLERANCE)


def assert_on_the_card(server, engine):
    """For after a request, since a session may also fall back during one."""
    state = server.state()
    assert state["defaults"] == ["127.0.0.1", False, False]
    if engine == "torch":
        assert set(state["devices"]) == {"cuda"}
    else:
        assert len(state["sessions"]) == len(server.models)
        for live in state["sessions"]:
            fallback.check(live, state["listed"], ON_HARDWARE)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    makers = (small_models.embedder, small_models.reranker, small_models.classifier)
    return {make.__name__: make(tmp_path_factory.mktemp(make.__name__)) for make in makers}


@pytest.mark.parametrize("engine", [TORCH, ONNX], scope="class")
class TestSmallModels:
    @pytest.fixture(scope="class")
    def server(self, engine, small, tmp_path_factory):
        with serving(tmp_path_factory.mktemp("server"), engine, small) as server:
            yield server

    def test_texts_of_different_lengths_in_any_order(self, server, engine, small):
        for texts in (SHORT, TEXTS, TEXTS[::-1], LONG, SHORT):
            assert_near(server.embed(texts), embeddings(small["embedder"], texts))
        assert_on_the_card(server, engine)

    def test_reranker(self, server, engine, small):
        expected = logits(small["reranker"], [(QUERY, text) for text in TEXTS])
        assert_near(server.rerank(QUERY, TEXTS), expected[:, 0].sigmoid())
        assert_on_the_card(server, engine)

    def test_classifier(self, server, engine, small):
        scores = [[found[label] for label in small_models.LABELS] for found in server.classify(TEXTS)]
        assert_near(scores, logits(small["classifier"], zip(TEXTS)).softmax(1))
        assert_on_the_card(server, engine)


@pytest.mark.slow
@pytest.mark.parametrize("engine", [ONNX])
def test_another_length_after_a_restart(engine, small, tmp_path, monkeypatch):
    # Given this, the provider would save the first server's program, and run the second's text through it.
    monkeypatch.setenv("ORT_MIGRAPHX_MODEL_CACHE_PATH", str(tmp_path))
    for texts in (SHORT, LONG):
        with serving(tmp_path, engine, {"embedder": small["embedder"]}) as server:
            assert_near(server.embed(texts), embeddings(small["embedder"], texts))
            assert_on_the_card(server, engine)


def onnx_export(folder):
    """In a folder, as Infinity lists a model of the Hub over the network. The 8-bit file must not be taken."""
    folder.mkdir()
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx", "onnx/model_quantized.onnx"]
    for name in files:
        (folder / name.removeprefix("onnx/")).symlink_to(hf_hub_download(ONNX_EXPORT, name))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("engine", [TORCH, ONNX])
def test_a_real_model(engine, tmp_path):
    model = MODEL if engine == "torch" else onnx_export(tmp_path / "model")
    with serving(tmp_path, engine, {"embedder": model}) as server:
        assert_near(server.embed(TEXTS), embeddings(MODEL, TEXTS))
        assert_on_the_card(server, engine)
