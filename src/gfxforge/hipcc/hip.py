"""`hipcc`. It compiles the host side once, whatever the architectures, and the device side once for each."""

import hashlib
import os
import re
import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import arguments, fatbin, link, nvcc_flags
from .passes import compile_pass, write_depfile
from .programs import DriverError, run
from .toolkit import Toolkit
from .workspace import Workspace


def main(argv: list[str]) -> None:
    toolkit = Toolkit.installed()
    if "--version" in argv:
        print(f"HIP version: {hip_version(toolkit)}", flush=True)
        run([*toolkit.clang(), "--version"])
        return
    # As AMD's hipcc does, so that a recipe can set it for either route.
    argv = [*argv, *shlex.split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", ""))] if argv else []
    argv = ["--offload-device-only" if word == "--genco" else word for word in nvcc_flags.translate(argv)]
    argv = link.with_hip_libraries(argv)
    parsed = arguments.parse(argv)
    if not argv or (parsed.compile_only and not parsed.sources and "-x" not in argv):
        raise DriverError("no source file was given.")
    is_hip = "hip" in argv or any(not source.endswith(".c") for source in parsed.sources)
    architectures = _architectures(parsed) if is_hip else parsed.architectures
    # AMD's hipcc optimises unless told otherwise.
    compiler = [*toolkit.hip_clang(), *([] if any(flag.startswith("-O") for flag in parsed.flags) else ["-O3"])]
    compiler += toolkit.torch_overlay(argv)
    if Workspace.current():
        # hipError_t is [[nodiscard]] and cudaError_t is not: MONAI alone would get 35,000 warnings.
        compiler += ["-I", str(Path(__file__).with_name("include")), "-Wno-unused-value"]
    if Workspace.current() and any(map(_is_debug_flag, parsed.flags)):
        # Debug information then names a file as the project does: from its top.
        compiler += ["-fdebug-compilation-dir=.", "-fdebug-prefix-map=src/="]
    if is_hip and parsed.makes_one_object:
        _compile_apart(toolkit, [*compiler, *parsed.flags, "-x", "hip"], parsed, architectures)
        return
    words = [part for word in arguments.without_architectures(argv) for part in _with_language(word, parsed)]
    linking = ["--hip-link", *link.program_flags(toolkit)] if parsed.links else []
    # One ID would serve several sources alike, and their symbols would clash.
    if is_hip and len(parsed.sources) == 1:
        compiler.append(_unit_id([*compiler, *words], Path(parsed.sources[0])))
    quiet = "-Wno-unused-command-line-argument"
    run([*compiler, quiet, *(f"--offload-arch={target}" for target in architectures), *words, *linking])


def hip_version(toolkit: Toolkit) -> str:
    header = (toolkit.rocm_home / "include/hip/hip_version.h").read_text()
    return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))


def _is_debug_flag(word: str) -> bool:
    return word.startswith(("-g", "-fdebug-"))


def _with_language(word: str, parsed: arguments.Arguments) -> list[str]:
    if word not in parsed.sources or "-x" in parsed.flags:
        return [word]
    return ["-x", "c" if word.endswith(".c") else "hip", word, "-x", "none"]


def _architectures(parsed: arguments.Arguments) -> list[str]:
    default = re.findall(r"[^;,\s]+", os.environ.get("PYTORCH_ROCM_ARCH", ""))
    # A package holds its own architecture alone, whatever list its setup.py has; and "native" needs no card.
    overruled = default and (Workspace.current() or "native" in parsed.architectures)
    named = default if overruled else parsed.architectures or default
    if not named or "" in named:
        raise DriverError("no architecture was named. Pass --offload-arch=gfx942, say, or set PYTORCH_ROCM_ARCH.")
    return sorted(set(named))


def _unit_id(command: list[str], source: Path) -> str:
    """It ends up in symbols' names, so the folder that the build runs in is left out. clang's own hashes that too."""
    # Line tables must leave the code, and its symbols, as they are.
    unit = [*(word for word in command if not _is_debug_flag(word)), str(source.absolute())]
    if workspace := Workspace.current():
        unit = workspace.neutral(unit)
    if base := os.environ.get("CCACHE_BASEDIR"):
        unit = [word.replace(f"{base.rstrip('/')}/", "./") for word in unit]
    return f"-cuid={hashlib.sha256(chr(0).join(unit).encode()).hexdigest()[:16]}"


def _compile_apart(toolkit: Toolkit, command: list[str], parsed: arguments.Arguments, architectures: list[str]) -> None:
    source = Path(parsed.sources[0]).absolute()
    workspace = Workspace.current()
    # The passes find each other's symbols through the compilation unit ID, which must not depend on the architectures.
    command = [*command, _unit_id(command, source)]
    with tempfile.TemporaryDirectory(prefix="hipcc-", dir=workspace.root if workspace else None) as scratch:
        host_object = Path(scratch, "host.o")
        code_objects = {target: Path(scratch, f"device{index}.co") for index, target in enumerate(architectures)}
        passes = {
            path: ["--offload-device-only", "--no-gpu-bundle-output", f"--offload-arch={target}"]
            for target, path in code_objects.items()
        } | {host_object: ["--offload-host-only"]}
        # A workspace rations the cores itself. Without one, whoever called hipcc has counted it as one job.
        with ThreadPoolExecutor(len(passes) if workspace else 1) as pool:
            read = list(pool.map(lambda path: compile_pass(toolkit, command + passes[path], source, path), passes))
        fatbin.join(toolkit, host_object, code_objects, parsed.object_file)
    write_depfile(parsed, (name for names in read for name in names))
