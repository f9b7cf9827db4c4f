"""`gfx-build-extension`: builds the PyTorch extension in the current directory and installs it into the prefix.

Cross, the default, needs CPU PyTorch and the hipified headers. With GFXFORGE_NATIVE_PYTHON set, that interpreter's
ROCm PyTorch and its ROCm tree do the work instead.
"""

import argparse
import os
import re
import shlex
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import isolation, switches
from .hip import hip_version
from .programs import run
from .toolkit import Toolkit
from .workspace import VARIABLE, Workspace

_BACKEND = Path(__file__).with_name("backend.py")
# What a setup.py that knows only CUDA is told: a release that passes the usual checks for a minimum.
_CUDA_VERSION = "12.4"
# The package gfx-cuda-compat has it. It runs a command with that package's compilers in place of ours.
_CUDA_WRAPPER = "cuda/bin/gfx-with-cuda"


def _architecture(text: str) -> str:
    if not re.fullmatch(r"gfx\d{2,3}[0-9a-f](:\w+[+-])*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not one AMD architecture, such as gfx942")
    return text


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("gfx-build-extension", description=__doc__)
    parser.add_argument("architecture", type=_architecture)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--wheel", type=Path, metavar="DIR", help="install nothing: write the wheel here")
    instead.add_argument("--metadata", type=Path, metavar="DIR", help="compile nothing: write the dist-info here")
    options = parser.parse_args(argv)

    toolkit = Toolkit.installed()
    jobs = int(os.environ.get("CPU_COUNT") or len(os.sched_getaffinity(0)))
    script = switches.build_script(Path.cwd())
    env = {name: os.environ.get(name, value) for name, value in switches.switched_on(script).items()}
    # PyTorch keeps the hipified sources in a set, whose order would otherwise change the order of linking.
    env |= {"PYTORCH_ROCM_ARCH": options.architecture, "PYTHONHASHSEED": "0", "MAX_JOBS": str(jobs)}
    if not any(Path(name).exists() for name in (".git", "PKG-INFO")):
        # A copy of a working tree has no history for setuptools-scm to take a version from.
        env["SETUPTOOLS_SCM_PRETEND_VERSION"] = os.environ.get("PKG_VERSION", "0")
    # Beside the source rather than in /tmp, which may be small: the precompiled headers take over a gigabyte.
    beside = Path.cwd().parent if os.access("..", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".gfx-build-", dir=beside) as scratch:
        results = (options.wheel or options.metadata or Path(scratch, "wheels")).absolute()
        results.mkdir(parents=True, exist_ok=True)
        job = [_BACKEND, "prepare_metadata_for_build_wheel" if options.metadata else "build_wheel", results]
        if python := os.environ.get("GFXFORGE_NATIVE_PYTHON"):
            path = [str(Path(python).parent), os.environ.get("PATH", os.defpath), toolkit.program("")]
            run([python, "-P", *job], env=env | {"PATH": os.pathsep.join(path)})
        else:
            workspace = Workspace.create(Path(scratch), Path.cwd(), toolkit.prefix, jobs)
            visible = isolation.isolated(os.environ, workspace.root / "path")
            os.environ.clear()
            os.environ.update(visible)
            # The workspace rations the cores, so ninja may start more files than that.
            env |= _cross_variables(toolkit, workspace) | {"MAX_JOBS": str(6 * jobs)}
            command = [toolkit.program("python"), "-P", *job, hip_version(toolkit)]
            if (wrapper := toolkit.prefix / _CUDA_WRAPPER).exists():
                command.insert(0, wrapper)
            elif switches.knows_only_cuda(script):
                env |= _cuda_home(toolkit, workspace.root / "cuda")
            with _reporting_progress(workspace):
                run(command, env=env)
        if not (options.wheel or options.metadata):
            _install(toolkit, results)


@contextmanager
def _reporting_progress(workspace: Workspace) -> Iterator[None]:
    """The compilers cannot print this themselves: ninja holds their output back until they end."""
    finished = threading.Event()

    def report() -> None:
        told, last = 0, False
        while not last:
            last = finished.wait(0.5)
            total = len(workspace.sources)
            for source in workspace.announced()[told:]:
                told += 1
                if told <= total:
                    print(f"\ncompiling file {told} of {total}: {source}", file=sys.stderr, flush=True)

    reporter = threading.Thread(target=report)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()


def _cross_variables(toolkit: Toolkit, workspace: Workspace) -> dict[str, str]:
    path = [str(toolkit.rocm_home / "bin"), toolkit.program(""), os.environ.get("PATH", os.defpath)]
    return {
        VARIABLE: str(workspace.root),
        "PATH": os.pathsep.join(path),
        "ROCM_HOME": str(toolkit.rocm_home),
        "ROCM_PATH": str(toolkit.rocm_home),
        "CC": "gfx-gcc",
        "CXX": "gfx-g++",
        "LDSHARED": "gfx-g++ -shared",
        "LDCXXSHARED": "gfx-g++ -shared",
    }


def _cuda_home(toolkit: Toolkit, home: Path) -> dict[str, str]:
    """A CUDA_HOME whose nvcc states a release, and otherwise is hipcc."""
    (home / "bin").mkdir(parents=True)
    (home / "include").symlink_to(toolkit.rocm_home / "include")
    (home / "bin/nvcc").write_text(
        f'#!/bin/sh\ncase $1 in -V|--version) echo "hipcc as nvcc, release {_CUDA_VERSION}, V{_CUDA_VERSION}.0";;\n'
        f'*) exec {shlex.quote(toolkit.program("hipcc"))} "$@";; esac\n'
    )
    (home / "bin/nvcc").chmod(0o755)
    return {"CUDA_HOME": str(home), "CUDA_PATH": str(home), "GFXFORGE_CUDA_VERSION": _CUDA_VERSION}


def _install(toolkit: Toolkit, wheels: Path) -> None:
    # By name: given a path, pip would record it in the package.
    name = next(wheels.iterdir()).name.partition("-")[0]
    options = ["--no-deps", "--no-index", "--force-reinstall", "--pre", "--find-links", str(wheels)]
    command = [toolkit.program("python"), "-m", "pip", "--isolated", "install", *options, name]
    run(command, env={"PIP_CONFIG_FILE": os.devnull})
