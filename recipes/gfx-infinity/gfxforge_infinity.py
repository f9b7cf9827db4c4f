"""Infinity's ONNX Runtime sessions on AMD GPUs: MIGraphX, then ROCm, and never the CPU unasked.

Infinity has one order for `--device auto` and the reverse for `--device cuda`, demands optimum-amd without using it,
and knows nothing of plug-in providers. ONNX Runtime carries on with the CPU when a provider does not load.
"""

import ctypes
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

MIGRAPHX = "MIGraphXExecutionProvider"
ORDER = (MIGRAPHX, "ROCMExecutionProvider")
CPU = "CPUExecutionProvider"
# The provider saves its first compiled program without the input's shape, and later runs it on texts of any length.
PROGRAM_CACHE = ("ORT_MIGRAPHX_MODEL_CACHE_PATH", "ORT_MIGRAPHX_LOAD_COMPILED_MODEL")


@cache
def _register_plugin() -> bool:
    """Whether MIGraphX is a plug-in here, as it is from ROCm 10."""
    if not importlib.util.find_spec("onnxruntime_ep_migraphx"):
        return False
    import migraphx_libs
    import onnxruntime
    import onnxruntime_ep_migraphx as plugin

    # The plug-in needs both, and has a run path to neither.
    for package, pattern in ((onnxruntime, "capi/libonnxruntime.so.1*"), (migraphx_libs, "libmigraphx_c.so*")):
        if library := min(Path(package.__file__).parent.glob(pattern), default=None):
            ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
    onnxruntime.register_execution_provider_library(MIGRAPHX, plugin.get_library_path())
    return True


def providers() -> list[str]:
    """The AMD providers that are installed, the best first. Being listed does not mean that one will load."""
    import onnxruntime

    listed = [*onnxruntime.get_available_providers(), *([MIGRAPHX] if _register_plugin() else [])]
    return [provider for provider in ORDER if provider in listed]


def _session(model: Path, provider: str) -> Any:
    import onnxruntime

    if provider != MIGRAPHX or not _register_plugin():
        return onnxruntime.InferenceSession(model, providers=[provider])
    # A plug-in that is asked for by name is passed over.
    options = onnxruntime.SessionOptions()
    if devices := [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]:
        options.add_provider_for_devices(devices[:1], {})
    return onnxruntime.InferenceSession(model, options)


def gpu_session(model: Path) -> Any:
    """A session on the first provider that really loads."""
    for provider in providers():
        session = _session(model, provider)
        if session.get_providers()[0] == provider:
            session.disable_fallback()  # or it would move to the CPU when a run fails
            return session
    raise RuntimeError(
        f"ONNX Runtime fell back to the CPU: it could not use {' or '.join(providers())}.\n"
        "`gfxforge doctor` and `gfxforge audit PREFIX` say what is missing. To run on the CPU, pass --device cpu."
    )


@contextmanager
def _choosing(model_class: Any, chosen: Path) -> Iterator[None]:
    """Of several files with one name, Infinity chooses the last, and Optimum would load the first."""
    if not (infer := getattr(model_class, "_infer_file_path", None)):
        yield
        return

    def narrowed(pattern: str, onnx_files: list[Path], **names: Any) -> Path:
        same = [file for file in onnx_files if chosen.parts[-len(file.parts) :] == file.parts]
        if same and names.get("target_file_name") == chosen.name:
            return max(same, key=lambda file: len(file.parts))
        inferred: Path = infer(pattern, onnx_files=onnx_files, **names)
        return inferred

    model_class._infer_file_path = staticmethod(narrowed)
    try:
        yield
    finally:
        model_class._infer_file_path = staticmethod(infer)


def adapt(module: ModuleType) -> None:
    """Replaces the two functions of Infinity's `utils_optimum` that choose a provider and load a model on it."""
    choose, load = module.device_to_onnx, module.optimize_model

    def device_to_onnx(device: Any) -> str:
        for variable in PROGRAM_CACHE:
            if os.environ.pop(variable, None):
                module.logger.warning("%s is ignored: a saved program gives wrong rows for other lengths", variable)
        on_gpu = device in (None, module.Device.auto, module.Device.cuda)
        return providers()[0] if on_gpu and providers() else choose(device)

    def optimize_model(model_name_or_path: Any, model_class: Any, execution_provider: str, **options: Any) -> Any:
        # Infinity gives the file's path, and optimum-onnx finds a file by its name alone.
        chosen = Path(options["file_name"])
        options["file_name"] = chosen.name
        with _choosing(model_class, chosen):
            if execution_provider in ORDER:
                # Optimum fetches and wraps the model, and cannot open a session on a plug-in.
                model = load(model_name_or_path, model_class, CPU, **options | {"optimize_model": False})
                model.initialize_ort_attributes(gpu_session(model.path), use_io_binding=False)
                model.model = model.session  # which would keep the CPU's session, and its copy of the weights, alive
            else:
                model = load(model_name_or_path, model_class, execution_provider, **options)
        # The classifier's pipeline moves it to any GPU that PyTorch sees, and Optimum then asks for CUDA's provider.
        model.to = lambda *_, **__: model
        module.logger.info("ONNX Runtime runs on %s", model.session.get_providers()[0])
        return model

    vars(module).update(device_to_onnx=device_to_onnx, optimize_model=optimize_model)
