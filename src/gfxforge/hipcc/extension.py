"""`gfx-build-extension`: builds the PyTorch extension in the current directory and installs it into the prefix.

Cross, the default, needs CPU PyTorch and the hipified headers. With GFXFORGE_NATIVE_PYTHON set, that interpreter's
ROCm PyTorch and its ROCm tree do the work instead.
"""

import argparse
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import isolation
from .programs import DriverError, run
from .toolkit import Toolkit
from .workspace import VARIABLE, Workspace

_BACKEND = Path(__file__).with_name("backend.py")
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
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--stock", action="store_true", help="with PyTorch's hipify and AMD's headers alone")
    way.add_argument("--as-cuda", action="store_true", help="through the CUDA layer; the default where it is installed")
    options = parser.parse_args(argv)

    toolkit = Toolkit.installed()
    jobs = int(os.environ.get("CPU_COUNT") or len(os.sched_getaffinity(0)))
    wrapper, native = toolkit.prefix / _CUDA_WRAPPER, os.environ.get("GFXFORGE_NATIVE_PYTHON")
    if options.as_cuda and (native or not wrapper.exists()):
        raise DriverError("--as-cuda needs the cross route, and gfx-cuda-compat among the recipe's host requirements.")
    # PyTorch keeps the hipified sources in a set, whose order would otherwise change the order of linking.
    env = {"PYTORCH_ROCM_ARCH": options.architecture, "PYTHONHASHSEED": "0", "MAX_JOBS": str(jobs)}
    env["FORCE_CUDA"] = os.environ.get("FORCE_CUDA", "1")
    if not any(Path(name).exists() for name in (".git", "PKG-INFO")):
        # A copy of a working tree has no history for setuptools-scm to take a version from.
        env["SETUPTOOLS_SCM_PRETEND_VERSION"] = os.environ.get("PKG_VERSION", "0")
    # Beside the source rather than in /tmp, which may be small: the precompiled headers take over a gigabyte.
    beside = Path.cwd().parent if os.access("..", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix=".gfx-build-", dir=beside) as scratch:
        results = (options.wheel or options.metadata or Path(scratch, "wheels")).absolute()
        results.mkdir(parents=True, exist_ok=True)
        job = [_BACKEND, "prepare_metadata_for_build_wheel" if options.metadata else "build_wheel", results]
        if native:
            path = [str(Path(native).parent), os.environ.get("PATH", os.defpath), toolkit.program("")]
            run([native, "-P", *job, "native", ""], env=env | {"PATH": os.pathsep.join(path)})
        else:
            workspace = Workspace.create(Path(scratch), Path.cwd(), toolkit.prefix, jobs)
            visible = isolation.isolated(os.environ, workspace.root / "path")
            os.environ.clear()
            os.environ.update(visible)
            # The workspace rations the cores, so ninja may start more files than that.
            env |= _cross_variables(toolkit, workspace) | {"MAX_JOBS": str(6 * jobs)}
            env["CMAKE_BUILD_PARALLEL_LEVEL"] = str(2 * jobs)
            if wrapper.exists() and not options.stock:
                command = [wrapper, toolkit.program("python"), "-P", *job, "layer", ""]
            else:
                command = [toolkit.program("python"), "-P", *job, "stock", toolkit.hip_version]
                env |= _rocm_variables(toolkit, env["PATH"])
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
    return {
        VARIABLE: str(workspace.root),
        "PATH": os.pathsep.join([toolkit.program(""), os.environ.get("PATH", os.defpath)]),
        "LDSHARED": "g++ -shared",
        "LDCXXSHARED": "g++ -shared",
        "GFXFORGE_PREFIX": str(toolkit.prefix),
        # CMake 4 refuses a project that asks for less.
        "CMAKE_POLICY_VERSION_MINIMUM": os.environ.get("CMAKE_POLICY_VERSION_MINIMUM", "3.5"),
    }


def _rocm_variables(toolkit: Toolkit, path: str) -> dict[str, str]:
    """What a machine with ROCm has, and no CUDA."""
    programs, compilers = toolkit.rocm_home / "bin", toolkit.rocm_home / "compilers"
    toolchain = Path(__file__).with_name("cmake") / "toolchain.cmake"
    return {
        **dict.fromkeys(("ROCM_HOME", "ROCM_PATH", "HIP_PATH"), str(toolkit.rocm_home)),
        "PATH": os.pathsep.join([str(programs), str(compilers), path]),
        "CC": str(compilers / "gcc"),
        "CXX": str(compilers / "g++"),
        "HIPCXX": str(programs / "amdclang++"),
        "CMAKE_TOOLCHAIN_FILE": os.environ.get("CMAKE_TOOLCHAIN_FILE", str(toolchain)),
        "GFXFORGE_CUDA_COMPAT": "0",
    }


def _install(toolkit: Toolkit, wheels: Path) -> None:
    # By name: given a path, pip would record it in the package.
    name = next(wheels.iterdir()).name.partition("-")[0]
    options = ["--no-deps", "--no-index", "--force-reinstall", "--pre", "--find-links", str(wheels)]
    command = [toolkit.program("python"), "-m", "pip", "--isolated", "install", *options, name]
    run(command, env={"PIP_CONFIG_FILE": os.devnull})
