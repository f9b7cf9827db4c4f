"""The provider order and the fallback check, on an ONNX Runtime whose providers load or not as the test says."""

import logging
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.commands import ROOT

MIGRAPHX, ROCM, CPU = "MIGraphXExecutionProvider", "ROCMExecutionProvider", "CPUExecutionProvider"
check = runpy.run_path(ROOT / "tests/kernels/infinity/fallback.py")["check"]


@pytest.fixture
def serve(monkeypatch):
    """The providers of the session that an adapted Infinity ends up with."""

    def start(device, listed, loading):
        def session(_, providers):
            assert "ORT_MIGRAPHX_MODEL_CACHE_PATH" not in os.environ
            got = [*(provider for provider in providers if provider in loading), CPU]
            return SimpleNamespace(get_providers=lambda: got, disable_fallback=lambda: None)

        def load(name, model_class, provider, file_name, optimize_model):
            assert file_name == "model.onnx"
            model = SimpleNamespace(path=name, session=session(name, [provider]))
            model.model = model.session
            model.initialize_ort_attributes = lambda session, use_io_binding: setattr(model, "session", session)
            return model

        runtime = SimpleNamespace(get_available_providers=lambda: listed, InferenceSession=session)
        monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
        infinity = SimpleNamespace(device_to_onnx=lambda _: CPU, optimize_model=load)
        infinity.Device = SimpleNamespace(auto="auto", cuda="cuda")
        infinity.logger = logging.getLogger("infinity")
        runpy.run_path(ROOT / "recipes/gfx-infinity/gfxforge_infinity.py")["adapt"](infinity)
        provider = infinity.device_to_onnx(device)
        model = infinity.optimize_model("model", None, provider, file_name="onnx/model.onnx", optimize_model=True)
        assert model.model is model.session
        return model.session.get_providers()

    return start


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_migraphx_then_rocm_then_an_error(serve, device):
    listed = [ROCM, MIGRAPHX, CPU]
    assert serve(device, listed, loading=[ROCM, MIGRAPHX])[0] == MIGRAPHX
    assert serve(device, listed, loading=[ROCM])[0] == ROCM
    with pytest.raises(RuntimeError, match="fell back to the CPU"):
        serve(device, listed, loading=[])


def test_the_cpu_is_used_when_asked_for_or_when_nothing_else_is_installed(serve):
    assert serve("cpu", [MIGRAPHX, CPU], loading=[MIGRAPHX]) == [CPU]
    assert serve("auto", [CPU], loading=[]) == [CPU]


def test_no_session_sees_the_providers_cache_of_programs(serve, monkeypatch, caplog):
    serve("auto", [MIGRAPHX, CPU], loading=[MIGRAPHX])
    assert not caplog.text
    monkeypatch.setenv("ORT_MIGRAPHX_MODEL_CACHE_PATH", "cache")
    assert serve("auto", [MIGRAPHX, CPU], loading=[MIGRAPHX])[0] == MIGRAPHX
    assert "ORT_MIGRAPHX_MODEL_CACHE_PATH is ignored" in caplog.text


def test_the_model_is_the_file_that_infinity_chose_and_a_pipeline_cannot_move_it():
    class Model:
        session = SimpleNamespace(get_providers=lambda: [CPU])

        @staticmethod
        def _infer_file_path(pattern, onnx_files, standard_file_name, target_file_name=None):
            return next(file for file in onnx_files if file.name == target_file_name)

        def to(self, device):
            raise ValueError("Asked to use CUDAExecutionProvider")

    def load(name, model_class, provider, file_name):
        model, files = model_class(), [Path("model.onnx"), Path("fp16/model.onnx"), Path("onnx/model.onnx")]
        model.path = model_class._infer_file_path(
            "", onnx_files=files, target_file_name=file_name, standard_file_name=""
        )
        return model

    infinity = SimpleNamespace(device_to_onnx=None, optimize_model=load, logger=SimpleNamespace(info=lambda *_: None))
    runpy.run_path(ROOT / "recipes/gfx-infinity/gfxforge_infinity.py")["adapt"](infinity)
    model = infinity.optimize_model("/models/mine", Model, CPU, file_name="/models/mine/onnx/model.onnx")
    assert (model.path, model.to("cuda:0")) == (Path("onnx/model.onnx"), model)
    assert load("", Model, CPU, "model.onnx").path == Path("model.onnx")


@pytest.mark.parametrize(
    ("live", "listed", "on_hardware", "complaint"),
    [
        ([MIGRAPHX, CPU], [ROCM, MIGRAPHX, CPU], True, None),
        ([ROCM, CPU], [ROCM, CPU], True, None),
        ([CPU], [CPU], False, None),
        ([CPU], [CPU], True, "fell back"),
        ([CPU], [MIGRAPHX, CPU], True, "fell back"),
        ([CPU], [MIGRAPHX, CPU], False, "fell back"),
        ([ROCM, CPU], [ROCM, MIGRAPHX, CPU], True, "comes first"),
    ],
)
def test_the_suites_check(live, listed, on_hardware, complaint):
    if complaint:
        with pytest.raises(AssertionError, match=complaint):
            check(live, listed, on_hardware)
    else:
        assert check(live, listed, on_hardware) is None
