"""Answers one question about this interpreter: gfxforge_probe.py ANSWER.json QUESTION [ARGUMENT...]"""

import importlib
import importlib.metadata
import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import Any


def contents(*modules: str) -> dict[str, Any]:
    """Imports nothing, so it is safe on a login node."""
    specs = {module: importlib.util.find_spec(module) for module in ("torch", *modules)}
    found = {module: spec.origin for module, spec in specs.items() if spec and spec.origin}
    version_file = Path(found.get("torch", "/")).parent / "version.py"
    rocm = version_file.is_file() and re.search(r"^hip\b.*= *['\"]", version_file.read_text(), re.MULTILINE)
    pytest = next((each.version for each in importlib.metadata.distributions(name="pytest")), None)
    return {"python": sys.version_info[:2], "modules": found, "rocm": bool(rocm), "pytest": pytest}


def device() -> dict[str, Any]:
    import torch

    hip = getattr(torch.version, "hip", None)
    if not torch.cuda.is_available():
        return {"pytorch": torch.__version__, "hip": hip}
    card = torch.cuda.get_device_properties(0)
    return {"pytorch": torch.__version__, "hip": hip, "card": card.name, "target": card.gcnArchName if hip else None}


def extension(module: str) -> dict[str, Any]:
    # An extension counts on PyTorch's libraries being loaded already.
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch")
    if not importlib.util.find_spec(module):
        return {"path": None}
    return {"path": importlib.import_module(module).__file__}


if __name__ == "__main__":
    answer, question, *arguments = sys.argv[1:]
    Path(answer).write_text(json.dumps(globals()[question](*arguments)))
