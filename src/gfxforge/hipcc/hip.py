"""`hipcc`. It compiles the host side once, whatever the architectures, and the device side once for each."""

import hashlib
import os
import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import arguments, fatbin, link, record
from .passes import STOCK, PassProgram, compile_pass, write_depfile
from .programs import DriverError, attempt, run
from .toolkit import Toolkit, default_architectures
from .workspace import Workspace

# `gfxforge check` sets it. A package would only grow by line tables.
LINE_TABLES_VARIABLE = "GFXFORGE_LINE_TABLES"
_SPELLINGS = {"--genco": "--offload-device-only", "-lineinfo": "-gline-tables-only"}


def amdclang(argv: list[str]) -> None:
    """CMake's HIP language takes clang itself, and refuses hipcc."""
    if "--version" in argv or "-print-targets" in argv:
        run([*Toolkit.installed().hip_clang(), *argv])
    else:
        main(argv)


def main(argv: list[str], program: PassProgram = STOCK) -> None:
    toolkit, workspace = Toolkit.installed(), Workspace.current()
    if "--version" in argv:
        print(f"HIP version: {toolkit.hip_version}", flush=True)
        run([*toolkit.clang(), "--version"])
        return
    argv = completed(argv)
    parsed = arguments.parse(argv)
    if not argv or (parsed.compile_only and not parsed.sources and "-x" not in argv):
        raise DriverError("no source file was given.")
    is_hip = "hip" in argv or any(not source.endswith(".c") for source in parsed.sources)
    if is_hip and parsed.makes_one_object:
        _compile_apart(toolkit, compile_command(toolkit, parsed.flags), parsed, program)
    elif workspace and parsed.links and parsed.output and "-shared" in argv and not parsed.sources:
        record.conclude(attempt(link.extension_command(toolkit, argv, Path(parsed.output))), "")
    else:
        words = [part for word in arguments.without_architectures(argv) for part in _with_language(word, parsed)]
        command = [*_compiler(toolkit, argv), *toolkit.with_torch_overlay(words)]
        # One ID would serve several sources alike, and their symbols would clash.
        if is_hip and len(parsed.sources) == 1:
            command.insert(1, unit_id(command, Path(parsed.sources[0])))
        command += [
            f"--offload-arch={target}" for target in (architectures(parsed) if is_hip else parsed.architectures)
        ]
        command += ["--hip-link", *link.program_flags(toolkit)] if parsed.links else []
        source = "".join(str(Path(source).absolute()) for source in parsed.sources[:1])
        record.conclude(attempt([*command, "-Wno-unused-command-line-argument"]), source)


def completed(argv: list[str]) -> list[str]:
    # As AMD's hipcc does, so that a recipe can set it for either route.
    appended = shlex.split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", "")) if argv else []
    words = [_SPELLINGS.get(word, word) for word in (*arguments.written_out(argv), *appended)]
    if not Workspace.current():
        return words
    # clang's OpenMP would be a second runtime beside PyTorch's. Its pragmas are then ignored.
    return [word for word in arguments.without_lto(words) if word != "-fopenmp"]


def compile_command(toolkit: Toolkit, flags: list[str]) -> list[str]:
    return [*_compiler(toolkit, flags), *toolkit.with_torch_overlay(flags), "-x", "hip"]


def _compiler(toolkit: Toolkit, flags: list[str]) -> list[str]:
    # AMD's hipcc optimises unless told otherwise.
    compiler = [*toolkit.hip_clang(), *([] if any(flag.startswith("-O") for flag in flags) else ["-O3"])]
    compiler += ["-gline-tables-only"] if os.environ.get(LINE_TABLES_VARIABLE) else []
    if Workspace.current() and "-Werror" not in flags:
        # hipError_t is [[nodiscard]] and cudaError_t is not: MONAI alone would get 35,000 warnings.
        compiler.append("-Wno-unused-value")
    if Workspace.current() and any(map(_is_debug_flag, [*compiler, *flags])):
        # Debug information then names a file as the project does: from its top.
        compiler += ["-fdebug-compilation-dir=.", "-fdebug-prefix-map=src/="]
    return compiler


def _is_debug_flag(word: str) -> bool:
    return word.startswith(("-g", "-fdebug-"))


def _with_language(word: str, parsed: arguments.Arguments) -> list[str]:
    if word not in parsed.sources or "-x" in parsed.flags:
        return [word]
    return ["-x", "c" if word.endswith(".c") else "hip", word, "-x", "none"]


def architectures(parsed: arguments.Arguments) -> list[str]:
    default = default_architectures()
    # A package holds its own architecture alone, whatever list its setup.py has; and "native" needs no card.
    overruled = default and (Workspace.current() or "native" in parsed.architectures)
    named = default if overruled else parsed.architectures or default
    if not named or "" in named:
        raise DriverError("no architecture was named. Pass --offload-arch=gfx942, say, or set PYTORCH_ROCM_ARCH.")
    return sorted(set(named))


def unit_id(command: list[str], source: Path) -> str:
    """It ends up in symbols' names, so the folder that the build runs in is left out. clang's own hashes that too."""
    # Line tables must leave the code, and its symbols, as they are.
    unit = [*(word for word in command if not _is_debug_flag(word)), str(source.absolute())]
    if workspace := Workspace.current():
        unit = workspace.neutral(unit)
    if base := os.environ.get("CCACHE_BASEDIR"):
        unit = [word.replace(f"{base.rstrip('/')}/", "./") for word in unit]
    return f"-cuid={hashlib.sha256(chr(0).join(unit).encode(errors='surrogateescape')).hexdigest()[:16]}"


def _compile_apart(toolkit: Toolkit, command: list[str], parsed: arguments.Arguments, program: PassProgram) -> None:
    source, workspace = Path(parsed.sources[0]).absolute(), Workspace.current()
    # The passes find each other's symbols through the compilation unit ID, which must not depend on the architectures.
    command = [*command, unit_id(command, source)]
    with tempfile.TemporaryDirectory(prefix="hipcc-", dir=workspace.root if workspace else None) as scratch:
        host_object = Path(scratch, "host.o")
        code_objects = {
            target: Path(scratch, f"device{index}.co") for index, target in enumerate(architectures(parsed))
        }
        passes = {
            path: ["--offload-device-only", "--no-gpu-bundle-output", f"--offload-arch={target}"]
            for target, path in code_objects.items()
        } | {host_object: ["--offload-host-only"]}

        def compile_it(path: Path) -> list[str]:
            return compile_pass(toolkit, command + passes[path], source, path, program)

        # A workspace rations the cores itself. Without one, whoever called hipcc has counted it as one job.
        with ThreadPoolExecutor(len(passes) if workspace else 1) as pool:
            read = list(pool.map(compile_it, passes))
        fatbin.join(toolkit, host_object, code_objects, parsed.object_file)
    write_depfile(parsed, (name for names in read for name in names))
