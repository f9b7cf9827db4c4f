"""Answers one question about this interpreter: gfxforge_probe.py ANSWER.json QUESTION [ARGUMENT...]"""

import ctypes
import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

FAT_BINARY = re.compile(rb"\.(hip|nv)_fatbin")
GPU_LIBRARY = re.compile(r"lib(amdhip64|hsa|rocjitsu)")


def contents(*modules: str) -> dict[str, Any]:
    """Imports nothing, so it is safe on a login node."""
    specs = {module: importlib.util.find_spec(module) for module in ("torch", *modules)}
    found = {module: spec.origin for module, spec in specs.items() if spec and spec.origin}
    version_file = Path(found.get("torch", "/")).parent / "version.py"
    rocm = version_file.is_file() and re.search(r"^hip\b.*= *['\"]", version_file.read_text(), re.MULTILINE)
    pytest = next((distribution.version for distribution in importlib.metadata.distributions(name="pytest")), None)
    return {"python": sys.version_info[:2], "modules": found, "rocm": bool(rocm), "pytest": pytest}


def _held() -> dict[str, list[str]]:
    """The GPU libraries and the device files that this process really has, as the kernel tells it."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    mapped = dict.fromkeys(line.split(maxsplit=5)[-1] for line in lines)
    return {
        "libraries": [path for path in mapped if GPU_LIBRARY.match(Path(path).name)],
        "device_files": [str(link.readlink()) for link in Path("/proc/self/fd").iterdir() if link.is_char_device()],
    }


def device() -> dict[str, Any]:
    import torch

    hip = getattr(torch.version, "hip", None)
    if not torch.cuda.is_available():
        return {"pytorch": torch.__version__, "hip": hip, **_held()}
    card = torch.cuda.get_device_properties(0)
    target = card.gcnArchName if hip else None
    return {"pytorch": torch.__version__, "hip": hip, "card": card.name, "target": target, **_held()}


def device_of_runtime(library: str) -> dict[str, Any]:
    hip = ctypes.CDLL(library)
    count, version, properties = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(8192)
    if hip.hipGetDeviceCount(ctypes.byref(count)) or not count.value:
        return {}
    describe = getattr(hip, "hipGetDevicePropertiesR0600", None) or hip.hipGetDeviceProperties
    if status := describe(properties, 0) or hip.hipRuntimeGetVersion(ctypes.byref(version)):
        raise RuntimeError(f"HIP error {status}")
    # The structure's layout changes with ROCm's version, but it always begins with 256 bytes of name.
    target = re.search(rb"gfx[0-9a-f]{3,4}(:\w+[+-])*", properties.raw[256:])
    card = properties.value.decode()
    return {"hip": str(version.value), "card": card, "target": target and target[0].decode(), **_held()}


def extension(module: str) -> dict[str, Any]:
    """By name, the file of the module, if there is one."""
    # An extension counts on PyTorch's libraries being loaded already.
    importlib.import_module("torch")
    return {module: importlib.import_module(module).__file__} if importlib.util.find_spec(module) else {}


def distribution(name: str, module: str) -> dict[str, Any]:
    """By name, the distribution's libraries that hold GPU code. Not all are modules, so they are loaded as files."""
    importlib.import_module("torch")
    importlib.import_module(module)
    files = next((distribution.files for distribution in importlib.metadata.distributions(name=name)), None) or ()
    libraries = {str(file): str(file.locate()) for file in files if ".so" in file.suffixes}
    found = {file: path for file, path in libraries.items() if FAT_BINARY.search(Path(path).read_bytes())}
    for path in found.values():
        ctypes.CDLL(path)
    return found


if __name__ == "__main__":
    answer, question, *arguments = sys.argv[1:]
    Path(answer).write_text(json.dumps(globals()[question](*arguments)))
