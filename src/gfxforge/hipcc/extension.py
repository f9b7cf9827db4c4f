"""`gfx-build-extension`: builds the PyTorch extension in the current directory and installs it into the prefix.

Cross, the default, needs CPU PyTorch and the hipified headers. With GFXFORGE_NATIVE_PYTHON set, that interpreter's
ROCm PyTorch and its ROCm tree do the work instead.
"""

import os
import re
import tempfile
from pathlib import Path

from .hip import hip_version
from .programs import DriverError, run
from .toolkit import Toolkit
from .workspace import VARIABLE, Workspace

_BACKEND = Path(__file__).with_name("backend.py")
_NO_PIP_CONFIG = {"PIP_CONFIG_FILE": os.devnull}


def main(argv: list[str]) -> None:
    if len(argv) != 1 or not re.fullmatch(r"gfx[\w:+;-]+", argv[0]):
        raise DriverError("usage: gfx-build-extension ARCH, in the folder that holds setup.py or pyproject.toml.")
    toolkit = Toolkit.installed()
    jobs = int(os.environ.get("CPU_COUNT") or len(os.sched_getaffinity(0)))
    # PyTorch keeps the hipified sources in a set, whose order would otherwise change the order of linking.
    env = {"PYTORCH_ROCM_ARCH": argv[0], "PYTHONHASHSEED": "0", "MAX_JOBS": str(jobs)}
    # Beside the source rather than in /tmp, which may be small: the precompiled headers take over a gigabyte.
    with tempfile.TemporaryDirectory(prefix="gfx-build-", dir=Path.cwd().parent) as scratch:
        wheels = Path(scratch, "wheels")
        wheels.mkdir()
        if python := os.environ.get("GFXFORGE_NATIVE_PYTHON"):
            _build_native(toolkit, python, wheels, env)
        else:
            workspace = Workspace.create(Path(scratch), Path.cwd(), toolkit.prefix, jobs)
            _build_cross(toolkit, workspace, wheels, env | {"MAX_JOBS": str(6 * jobs)})
        # By name: given a path, pip would record it in the package.
        name = next(wheels.iterdir()).name.partition("-")[0]
        options = ["--no-deps", "--no-index", "--no-compile", "--force-reinstall", "--pre", "--find-links", wheels]
        run([toolkit.program("python"), "-m", "pip", "--isolated", "install", *options, name], env=_NO_PIP_CONFIG)


def _build_cross(toolkit: Toolkit, workspace: Workspace, wheels: Path, env: dict[str, str]) -> None:
    drivers = toolkit.rocm_home / "bin"
    env = env | {
        VARIABLE: str(workspace.root),
        "PATH": os.pathsep.join([str(drivers), str(toolkit.prefix / "bin"), os.environ.get("PATH", os.defpath)]),
        "ROCM_HOME": str(toolkit.rocm_home),
        "CC": "gfx-gcc",
        "CXX": "gfx-g++",
        "LDSHARED": "gfx-g++ -shared",
        "LDCXXSHARED": "gfx-g++ -shared",
    }
    run([toolkit.program("python"), "-P", _BACKEND, wheels, hip_version(toolkit)], env=env)


def _build_native(toolkit: Toolkit, python: str, wheels: Path, env: dict[str, str]) -> None:
    path = [str(Path(python).parent), os.environ.get("PATH", os.defpath), str(toolkit.prefix / "bin")]
    run([python, "-I", _BACKEND, wheels], env=env | {"PATH": os.pathsep.join(path)})
