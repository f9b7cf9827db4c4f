"""The native route: a site's own ROCm PyTorch and ROCm tree."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core import process
from gfxforge.core.errors import InputError

PROBE_SECONDS = 180

# ROCM_HOME is PyTorch's own choice: the variable, AMD's SDK wheels, hipcc on PATH, then /opt/rocm.
_PROBE = """
import json, sys, torch
from torch.utils import cpp_extension
print(json.dumps(["%d.%d" % sys.version_info[:2], torch.__version__, torch.version.hip, cpp_extension.ROCM_HOME]))
"""


@dataclass(frozen=True)
class Site:
    interpreter: Path
    python: str
    pytorch: str
    rocm: str
    rocm_home: Path
    # The versions of its PyTorch and compiler, which stand in for the toolkit among a build's inputs.
    identity: str


def probe(python: str | Path) -> Site:
    # Not resolved: a virtual environment's python is a link to one that lacks its packages.
    interpreter = Path(shutil.which(python) or python).absolute()
    cross = "Leave out --native to cross-compile."
    result = process.run([interpreter, "-I", "-c", _PROBE], timeout=PROBE_SECONDS)
    if result.timed_out:
        raise InputError(f"`import torch` hangs in {interpreter}, as ROCm PyTorch can on a host with no GPU.", cross)
    answer = next((line for line in result.stdout.splitlines() if line.startswith('["')), None)
    if not result.ok or not answer:
        cause = (result.stderr.strip().splitlines() or ["it gave no answer"])[-1]
        raise InputError(f"{interpreter} cannot build PyTorch extensions: {cause}.", f"Name a ROCm Python. {cross}")
    version, torch, hip, rocm_home = json.loads(answer)
    if not hip:
        raise InputError(f"PyTorch {torch} in {interpreter} is not a ROCm build.", f"Name a ROCm Python. {cross}")
    if tuple(map(int, version.split("."))) < (3, 11):
        raise InputError(f"{interpreter} is Python {version}; the native route needs 3.11 or later.", cross)
    hipcc = Path(rocm_home or "", "bin/hipcc")
    if not rocm_home or not hipcc.is_file():
        where = f"{hipcc} does not exist" if rocm_home else "it finds no ROCm tree"
        raise InputError(f"{interpreter} has a ROCm PyTorch, but {where}.", f"Set ROCM_HOME to a ROCm tree. {cross}")
    compiler = [line for line in process.run([hipcc, "--version"]).check().stdout.splitlines() if "version" in line]
    return Site(
        interpreter=interpreter,
        python=version,
        pytorch=".".join(re.findall(r"\d+", torch)[:3]),
        rocm=".".join(hip.split(".")[:2]),
        rocm_home=Path(rocm_home),
        identity="\n".join([torch, hip, *compiler]),
    )
