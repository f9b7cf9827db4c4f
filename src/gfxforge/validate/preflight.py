"""The checks before any kernel runs: the device, the node, and the extensions."""

import platform
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from gfxforge import node
from gfxforge.audit import audit
from gfxforge.core.files import sha256_of
from gfxforge.core.findings import Finding
from gfxforge.core.progress import step
from gfxforge.matrix import Target
from gfxforge.validate import packages
from gfxforge.validate.environment import Contents, Device, Environment, ProbeError
from gfxforge.validate.report import Extension, Report
from gfxforge.validate.suites import Backend, Suite

# A first import from a cold network file system can take a minute or two.
IMPORT_SECONDS = 180
WRONG_CODE = ("no-gpu-code", "missing-target", "partial-target", "target-features", "lds-over-limit")
_GET_A_GPU = "Use a ROCm PyTorch on a node with an AMD GPU, or an environment installed with --runtime emulator."
_DESCRIPTIONS = {"hardware": "an AMD GPU", "emulator": "the emulator", "cuda": "an NVIDIA GPU"}


def check_machine(
    environment: Environment,
    contents: Contents,
    require: str | None,
    gfx: Target | None,
    timeout: float,
    runtime: Path | None = None,
) -> Report:
    """Finds the GPU through PyTorch or, where there is none, through the HIP `runtime` in the prefix."""
    started = datetime.now(UTC).isoformat(timespec="seconds")
    if runtime and "torch" not in contents.modules:
        device, findings = _find_device(environment, environment.prefix / runtime, timeout)
    elif "torch" in contents.modules:
        device, findings = _find_device(environment, None, timeout)
    else:
        device, findings = Device(), [Finding.error("no-device", f"{environment.prefix} has no PyTorch.", _GET_A_GPU)]
    backend = _backend_of(device)
    if backend != "none":
        findings += _check_device(device, require, gfx)
    driver = None
    if backend == "hardware" or (backend == "none" and contents.rocm):
        diagnosis = node.doctor(environment.prefix)
        findings += diagnosis.findings
        driver = diagnosis.driver
    return Report(
        prefix=str(environment.prefix),
        host=platform.node(),
        started=started,
        backend=backend,
        gfx=Target.parse(device.target).processor if device.target else None,
        driver=driver,
        findings=findings,
        **dict(device),
    )


def _backend_of(device: Device) -> Backend:
    if device.card is None:
        return "none"
    if "emulat" in device.card.lower():
        return "emulator"
    return "hardware" if device.hip else "cuda"


def _find_device(environment: Environment, runtime: Path | None, timeout: float) -> tuple[Device, list[Finding]]:
    try:
        with step("looking for a GPU"):
            device = environment.device(runtime, timeout)
    except ProbeError as error:
        action = f"loading {runtime}" if runtime else "import torch"
        fix = "ROCm's runtime can hang or crash on a host with no usable /dev/kfd; see gfxforge doctor."
        return Device(), [Finding.error("no-device", f"{action} {error.message}", fix)]
    if device.card is None:
        asked = runtime or f"PyTorch {device.pytorch} in {environment.prefix}"
        return device, [Finding.error("no-device", f"{asked} sees no GPU, so no kernel can run.", _GET_A_GPU)]
    return device, []


def _check_device(device: Device, require: str | None, wanted: Target | None) -> Iterator[Finding]:
    backend = _backend_of(device)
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
    environment: Environment, suites: Iterable[Suite], timeout: float
) -> tuple[dict[str, list[Extension]], list[Finding]]:
    """The extensions of each suite, by its name."""
    findings = []

    @cache
    def load(*question: str) -> list[Extension]:
        name = question[1]
        try:
            with step(f"importing {name}"):
                files = environment.load(question, timeout)
        except ProbeError as error:
            message = f"with LD_BIND_NOW=1, import {name} {error.message}"
            findings.append(Finding.error("broken-extension", message, f"Run gfxforge audit {environment.prefix}."))
            return []
        if not files:
            message = f"the package is installed, but without the compiled extension {name}."
            findings.append(Finding.error("missing-extension", message, "Install a build that has GPU kernels."))
        return [describe(name, path) for name, path in files.items()]

    extensions: dict[str, list[Extension]] = {}
    for suite in suites:
        manifest = suite.manifest
        extensions[suite.name] = [fields for module in manifest.extensions for fields in load("extension", module)]
        if manifest.distribution and manifest.module:
            extensions[suite.name] += load("distribution", manifest.distribution, manifest.module)
    return extensions, findings


def describe(name: str, path: Path) -> Extension:
    return Extension(module=name, path=str(path), sha256=sha256_of(path))


def check_extensions(
    report: Report, modules: Collection[Path], extensions: list[Extension], names: Collection[str] = ()
) -> Report:
    """Whether each has code for the card, and whose they are. Importing them has settled how they link."""
    findings = [
        finding
        for extension in extensions
        if report.target
        for finding in audit(Path(extension.path), Target.parse(report.target), kernels=0).findings
        if finding.code in WRONG_CODE
    ]
    tested, changed = packages.tested(Path(report.prefix), modules, extensions, names)
    return report.with_changes([*findings, *changed], packages=tested, extensions=extensions)
