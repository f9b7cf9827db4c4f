"""The checks before any kernel runs: the device, the node, and the extensions."""

import platform
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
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
from gfxforge.validate.backend import backend_of, kernel_driver, remarks, runtime_of, says_it_is_emulated
from gfxforge.validate.environment import Device, Environment, Interpreter, ProbeError
from gfxforge.validate.report import Case, Extension, Report
from gfxforge.validate.suites import Backend, Suite

# A first import from a cold network file system can take a minute or two.
IMPORT_SECONDS = 180
WRONG_CODE = ("no-gpu-code", "missing-target", "partial-target", "target-features", "lds-over-limit")
# doctor's errors that make every result doubtful, as the card is not what it says.
_FAIL_EVERY_SUITE = ("gfx-override",)
_GET_A_GPU = "Use a ROCm PyTorch on a node with an AMD GPU, or an environment installed with --runtime emulator."
_DESCRIPTIONS = {"hardware": "an AMD GPU", "emulator": "an emulator", "cuda": "an NVIDIA GPU"}


def check_machine(
    environment: Environment,
    contents: Interpreter,
    require: str | None,
    gfx: Target | None,
    timeout: float,
    runtime: Path | None = None,
    suites: Sequence[Suite] = (),
    root: Path = Path("/"),
) -> Report:
    """Finds the GPU through PyTorch or, where there is none, through the HIP `runtime` in the prefix.

    A GPU that answers is never turned away on doctor's word: its errors fail only those `suites` that they concern.
    """
    started = datetime.now(UTC).isoformat(timespec="seconds")
    if runtime and "torch" not in contents.modules:
        device, findings = _find_device(environment, environment.prefix / runtime, timeout)
    elif "torch" in contents.modules:
        device, findings = _find_device(environment, None, timeout)
    else:
        device, findings = Device(), [Finding.error("no-device", f"{environment.prefix} has no PyTorch.", _GET_A_GPU)]
    backend = backend_of(device, root)
    findings += remarks(device, backend)
    if backend != "none":
        findings += _check_device(device, backend, require, gfx)
    driver, failures = None, list[Case]()
    if (device.hip and not says_it_is_emulated(device.card)) if device.card else contents.rocm:
        diagnosis = node.doctor(environment.prefix, root)
        driver = diagnosis.driver
        findings += map(_as_advice, diagnosis.findings) if device.card else diagnosis.findings
        if backend == "hardware":
            failures += _failures(diagnosis.findings, [suite for suite in suites if backend in suite.manifest.backends])
    return Report(
        prefix=str(environment.prefix),
        host=platform.node(),
        started=started,
        backend=backend,
        gfx=Target.parse(device.target).processor if device.target else None,
        driver=driver,
        device_file=kernel_driver(device, root),
        runtime=runtime_of(device),
        findings=findings,
        tests=failures,
        **device.model_dump(include={"pytorch", "hip", "card", "target"}),
    )


def _as_advice(finding: Finding) -> Finding:
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def _failures(findings: Iterable[Finding], suites: Sequence[Suite]) -> Iterator[Case]:
    for finding in findings:
        for suite in suites if finding.severity == "error" else ():
            if finding.code in (*_FAIL_EVERY_SUITE, *suite.manifest.fails_on):
                message = f"{finding.message}\n{finding.fix}"
                yield Case(suite=suite.name, name=f"(doctor: {finding.code})", outcome="failed", message=message)


def _find_device(environment: Environment, runtime: Path | None, timeout: float) -> tuple[Device, list[Finding]]:
    try:
        with step("looking for a GPU"):
            device = environment.device(runtime, timeout)
    except ProbeError as error:
        action = f"loading {runtime}" if runtime else "import torch"
        fix = f"gfxforge doctor --prefix {shlex.quote(str(environment.prefix))}  # checks the causes that are known"
        return Device(), [Finding.error("no-device", f"{action} {error.message}", fix)]
    if device.card is None:
        asked = runtime or f"PyTorch {device.pytorch} in {environment.prefix}"
        return device, [Finding.error("no-device", f"{asked} sees no GPU, so no kernel can run.", _GET_A_GPU)]
    return device, []


def _check_device(device: Device, backend: Backend, require: str | None, wanted: Target | None) -> Iterator[Finding]:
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
    """The extensions of each suite, by its name. A suite with one that does not load has no entry."""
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
        loaded = [load("extension", module) for module in manifest.extensions]
        if manifest.distribution and manifest.module:
            loaded.append(load("distribution", manifest.distribution, manifest.module))
        if all(loaded):
            extensions[suite.name] = [extension for group in loaded for extension in group]
    return extensions, findings


def describe(name: str, path: Path) -> Extension:
    return Extension(module=name, path=str(path), sha256=sha256_of(path))


@cache
def wrong_code(extension: Extension, target: str | None) -> list[Finding]:
    found = audit(Path(extension.path), Target.parse(target), kernels=0).findings if target else ()
    # A module that only loads kernels, as CuPy's does, gets a note that it holds none. Its launches are counted.
    return [finding for finding in found if finding.code in WRONG_CODE and finding.severity != "note"]


def check_extensions(
    report: Report, modules: Collection[Path], extensions: list[Extension], names: Collection[str] = ()
) -> Report:
    """Whether each has code for the card, and whose they are. Importing them has settled how they link."""
    findings = [finding for extension in extensions for finding in wrong_code(extension, report.target)]
    tested, changed = packages.tested(Path(report.prefix), modules, extensions, names)
    return report.with_changes([*findings, *changed], packages=tested, extensions=extensions)
