"""Each of Infinity's engines gives the reference model's embeddings, and on an AMD GPU gives them there."""

import fallback
import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from server import serving
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
# Of different lengths, so that padding which leaks into the mean shows.
TEXTS = [
    "A wavefront has sixty-four lanes.",
    "Tea",
    "The scan shows a small lesion in the left lobe of the liver, unchanged since the spring.",
    "Größe, 速度 and naïveté",
]
# Neither engine's libraries run in the emulator, so without a card this is a CPU run.
ON_HARDWARE = torch.cuda.is_available() and "emulat" not in torch.cuda.get_device_name(0).lower()
# For vectors of length 1, in float32. GPUs may multiply in a shorter format.
TOLERANCE = 2e-3 if ON_HARDWARE else 1e-5


@pytest.fixture(scope="module")
def reference():
    """The model card's recipe, on the CPU and one text at a time: the mean over tokens, normalised."""
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    with torch.no_grad():
        means = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1) for text in TEXTS]
    return torch.nn.functional.normalize(torch.cat(means)).numpy()


@pytest.fixture
def onnx_model(tmp_path):
    """In a folder, as Infinity lists a model of the Hub over the network. The 8-bit file must not be taken."""
    folder = tmp_path / "model"
    folder.mkdir()
    for name in (
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "onnx/model.onnx",
        "onnx/model_quantized.onnx",
    ):
        (folder / name.removeprefix("onnx/")).symlink_to(hf_hub_download(ONNX_EXPORT, name))
    return folder


def test_torch_engine(reference, tmp_path):
    device = "cuda" if ON_HARDWARE else "cpu"
    with serving(
        tmp_path, "--model-id", MODEL, "--engine", "torch", "--device", device, "--dtype", "float32"
    ) as server:
        embeddings, state = server.embed(TEXTS), server.state()
    assert set(state["devices"]) == {device}
    assert state["defaults"] == ["127.0.0.1", False, False]
    np.testing.assert_allclose(embeddings, reference, rtol=0, atol=TOLERANCE)


def test_onnx_engine(reference, onnx_model, tmp_path):
    with serving(tmp_path, "--model-id", onnx_model, "--engine", "optimum") as server:
        # Asked after the run, since a session may also fall back during one.
        embeddings, alone, state = server.embed(TEXTS), server.embed(TEXTS[1:2]), server.state()
    (live,) = state["sessions"]
    fallback.check(live, state["listed"], ON_HARDWARE)
    np.testing.assert_allclose(embeddings, reference, rtol=0, atol=TOLERANCE)
    # MIGraphX compiles a program for each shape.
    np.testing.assert_allclose(alone, reference[1:2], rtol=0, atol=TOLERANCE)
