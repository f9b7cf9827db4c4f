"""Running a command with an emulated GPU."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge import matrix
from gfxforge.core import process
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.core.paths import PACKAGE
from gfxforge.core.scratch import scratch_folder
from gfxforge.matrix import Architecture, Matrix, Stack, Target
from gfxforge.validate import amd_runtime, devices, sanitizer, vendor_runtime
from gfxforge.validate.environment import architecture_of
from gfxforge.validate.report import Emulated

# It holds libamdhip64 alone, so that no other library of the prefix reaches the command's programs.
RUNTIME_FOLDER = "lib/gfx-emulator"
# They number the node's real cards, and would hide the emulated one.
MASKS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Request:
    gfx: str | None = None
    prefix: Path | None = None
    stack: str | None = None
    hip: str = amd_runtime.OURS
    sanitize: bool = False
    suppressions: Sequence[sanitizer.Suppression] = ()
    devices: int | None = None


def emulate(command: Sequence[str], request: Request) -> Emulated:
    cards = devices.variables(request.devices)
    prefix, variables = _prepared(request.gfx, request.prefix, request.stack, request.hip)
    if request.sanitize:
        sanitizer.require(prefix)
    with sanitizer.recording(request.sanitize) as recording, scratch_folder() as scratch:
        stack, card = matrix.load().stack(request.stack), variables["PYTORCH_ROCM_ARCH"]
        _prepend(
            variables, "PATH", prefix / "cuda/bin" if (prefix / "cuda/bin").is_dir() else _nvcc(scratch, stack, card)
        )
        status = process.attach(command, env=variables | cards | recording.variables)
        findings = [] if status else recording.wait_for_processes()
        findings += [_beyond_emulator(fault) for fault in recording.take_faults() if fault.unsupported]
        in_kernels = recording.findings(request.suppressions)
        if request.sanitize and not in_kernels and not recording.watched_a_kernel(prefix):
            findings.append(sanitizer.NOTHING_WATCHED)
    return Emulated(command_status=status, kernel_findings=in_kernels, findings=findings)


def _nvcc(scratch: Path, stack: Stack, card: str) -> Path:
    """A folder with an nvcc that installs the CUDA layer when it is first called: most commands never need it."""
    finding = [
        "env",
        f"--chdir={Path.cwd()}",
        f"PYTHONPATH={PACKAGE.parent}",
        sys.executable,
        "-Pm",
        "gfxforge.cli.nvcc",
    ]
    link, script = shlex.quote(str(scratch / "nvcc")), scratch / "bin/nvcc"
    script.parent.mkdir()
    script.write_text(
        f"#!/bin/sh\nif [ ! -e {link} ]; then\n"
        f'  found=$({shlex.join([*finding, stack.name, card])}) && ln -sf "$found" {link} || exit\n'
        f'fi\nexec {link} "$@"\n'
    )
    script.chmod(0o755)
    return script.parent


def _beyond_emulator(fault: sanitizer.KernelFinding) -> Finding:
    return Finding.error("beyond-emulator", fault.message, "The program may be right: run it on hardware.")


def _prepared(gfx: str | None, prefix: Path | None, stack_name: str | None, hip: str) -> tuple[Path, dict[str, str]]:
    """The prefix, and the command's environment."""
    data = matrix.load()
    stack = data.stack(stack_name)
    if prefix:
        prefix = prefix.expanduser().absolute()
        _check_prefix(prefix)
    installed = architecture_of(prefix) if prefix else None
    target, architecture = emulated_card(installed if gfx is None else gfx, data, stack)
    prefix = prefix or cached_prefix(architecture, stack)

    variables = _activated(prefix)
    if installed and installed != target.processor and "TORCH_EXTENSIONS_DIR" in variables:
        variables["TORCH_EXTENSIONS_DIR"] += f"/{target.processor}"
    if not (prefix / "bin/hipcc").exists():
        _prepend(variables, "PATH", _cached(["gfx-toolkit"], architecture, stack) / "bin")
    _prepend(variables, "PATH", prefix / "bin")
    if runtime := vendor_runtime.runtime_in(prefix):
        variables |= vendor_runtime.variables(prefix, runtime, str(target), stack)
    else:
        _prepend(variables, "LD_LIBRARY_PATH", prefix / RUNTIME_FOLDER)
        variables |= amd_runtime.variables(prefix, stack) if hip == amd_runtime.AMD else {}
    variables |= {"GFXFORGE_EMULATOR_GFX": str(target), "PYTORCH_ROCM_ARCH": target.processor}
    return prefix, {name: value for name, value in variables.items() if name not in MASKS}


def cached_prefix(architecture: Architecture, stack: Stack) -> Path:
    """hipcc, the emulator and PyTorch, built and installed on first use."""
    packages = ["gfx-runtime", "gfx-toolkit", architecture.name]
    return _cached(packages, architecture, stack, ["numpy", "pytest", "setuptools"])


def _cached(packages: Sequence[str], architecture: Architecture, stack: Stack, specs: Sequence[str] = ()) -> Path:
    from gfxforge.builder.prefixes import emulated_prefix  # slow to import, and --prefix seldom needs it

    return emulated_prefix(packages, architecture, stack, specs)


def _check_prefix(prefix: Path) -> None:
    if not prefix.is_dir():
        raise InputError(f"there is no environment at {prefix}.", "Check --prefix, or leave it out.")
    if not (prefix / RUNTIME_FOLDER / "libamdhip64.so.7").exists() and not vendor_runtime.runtime_in(prefix):
        raise InputError(
            f"{prefix} does not have the emulator, or a vendor's ROCm PyTorch.",
            "Make an environment with gfxforge install --runtime emulator, or leave --prefix out.",
        )


def emulated_card(text: str | None, data: Matrix, stack: Stack) -> tuple[Target, Architecture]:
    choices = ", ".join(name for name, architecture in data.architectures.items() if architecture.emulated)
    targets = [] if text is None else data.targets([text])
    if len(targets) != 1:
        raise InputError("the emulator needs exactly one architecture.", f"Give --gfx one of {choices}.")
    (architecture,) = data.select([targets[0].processor], stack)
    if not architecture.emulated:
        raise InputError(f"{architecture.name} is not emulated.", f"Give --gfx one of {choices}.")
    return targets[0], architecture


def _activated(prefix: Path) -> dict[str, str]:
    """The caller's environment with the prefix's variables, which its Python sets as it starts."""
    python = prefix / "bin/python"
    variables = dict(os.environ)
    if python.exists():
        script = "import json, os; print(json.dumps(dict(os.environ)))"
        variables |= json.loads(process.run([python, "-Ic", script]).check().stdout.splitlines()[-1])
    return variables


def _prepend(variables: dict[str, str], name: str, folder: Path) -> None:
    variables[name] = os.pathsep.join(filter(None, [str(folder), variables.get(name)]))
