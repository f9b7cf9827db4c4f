"""The checks before any kernel runs: the device, the node, and the extensions."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gfxforge.audit import audit
from gfxforge.files import sha256_of
from gfxforge.findings import Finding
from gfxforge.matrix import Target
from gfxforge.progress import step
from gfxforge.validate.environment import Contents, Device, Environment, ProbeError
from gfxforge.validate.report import Extension
from gfxforge.validate.suites import Backend

WRONG_CODE = ("no-gpu-code", "missing-target", "partial-target", "target-features", "lds-over-limit")
_DESCRIPTIONS = {"hardware": "an AMD GPU", "emulator": "the emulator", "cuda": "an NVIDIA GPU"}


def backend_of(device: Device) -> Backend:
    if device.card is None:
        return "none"
    if "emulat" in device.card.lower():
        return "emulator"
    return "hardware" if device.hip else "cuda"


def find_device(environment: Environment, contents: Contents, timeout: float) -> tuple[Device, list[Finding]]:
    fix = "Use a ROCm PyTorch on a node with an AMD GPU, or an environment installed with --runtime emulator."
    if "torch" not in contents.modules:
        return Device(), [Finding.error("no-device", f"{environment.prefix} has no PyTorch.", fix)]
    try:
        with step("looking for a GPU"):
            device = environment.device(timeout)
    except ProbeError as error:
        fix = "A ROCm PyTorch can hang or crash on a host with no usable /dev/kfd; see gfxforge doctor."
        return Device(), [Finding.error("no-device", f"import torch {error.message}", fix)]
    if device.card is None:
        message = f"PyTorch {device.pytorch} in {environment.prefix} sees no GPU, so no kernel can run."
        return device, [Finding.error("no-device", message, fix)]
    return device, []


def check_device(device: Device, require: str | None, wanted: Target | None) -> Iterator[Finding]:
    backend = backend_of(device)
    if require not in (None, backend):
        yield Finding.error(
            "wrong-backend",
            f"--require {require} was given, and this environment runs on {_DESCRIPTIONS[backend]} ({device.card}).",
            f"Install it with --runtime {'rocm' if require == 'hardware' else 'emulator'}.",
        )
    elif wanted and not (device.target and wanted.runs_on(Target.parse(device.target))):
        yield Finding.error(
            "wrong-card",
            f"--gfx {wanted} was given, and the GPU is {device.card} ({device.target or 'not AMD'}).",
            "Run on a node with that card; under Slurm, check --partition, --gres and --constraint.",
        )


def import_extensions(
    environment: Environment, modules: Iterable[str], timeout: float
) -> tuple[list[Extension], list[Finding]]:
    extensions, findings = [], []
    for module in modules:
        try:
            with step(f"importing {module}"):
                path = environment.import_extension(module, timeout)
        except ProbeError as error:
            message = f"with LD_BIND_NOW=1, import {module} {error.message}"
            findings.append(Finding.error("broken-extension", message, f"Run gfxforge audit {environment.prefix}."))
            continue
        if path:
            extensions.append(Extension(module=module, path=str(path), sha256=sha256_of(path)))
        else:
            message = f"{module.partition('.')[0]} is installed without its compiled extension, {module}."
            findings.append(Finding.error("missing-extension", message, "Install a build that has GPU kernels."))
    return extensions, findings


def check_code(extensions: Iterable[Extension], card: Target) -> Iterator[Finding]:
    """Whether each extension has code for the card. Importing it has already settled how it links."""
    for extension in extensions:
        findings = audit(Path(extension.path), card, kernels=0).findings
        yield from (finding for finding in findings if finding.code in WRONG_CODE)
