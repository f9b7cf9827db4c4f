"""`doctor`: the node's facts, and every rule applied to them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gfxforge.audit.wording import tidy
from gfxforge.core.findings import Finding, no_errors
from gfxforge.node import caches, devices, host_files, library_path, network, pcie, rccl, software
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine
from gfxforge.node.topology import Gpu


@dataclass(frozen=True)
class Diagnosis:
    gpus: tuple[Gpu, ...]
    visible: tuple[Gpu, ...]  # in HIP's order
    driver: str | None
    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return no_errors(self.findings)

    def to_json(self) -> dict[str, Any]:
        gpus = [
            {
                "gfx": gpu.target and str(gpu.target),
                "visible": gpu in self.visible,
                "device": self.visible.index(gpu) if gpu in self.visible else None,
                "node": gpu.node,
                "uuid": gpu.uuid,
                "compute_units": gpu.compute_units,
                "partitions": gpu.partitions,
                "integrated": gpu.integrated,
                "denied": gpu.denied,
            }
            for gpu in self.gpus
        ]
        findings = [finding.to_json() for finding in self.findings]
        return {"version": 1, "ok": self.ok, "driver": self.driver, "gpus": gpus, "findings": findings}


def doctor(prefix: Path | None = None, root: Path = Path("/"), environ: Mapping[str, str] = os.environ) -> Diagnosis:
    """Inspects the node whose `sys` and `dev` are under `root`, and `prefix` on it. No GPU library is loaded."""
    machine = Machine(root, environ)
    installation = Installation(prefix, environ) if prefix else None
    findings = [finding for rule in (*devices.RULES, *pcie.RULES, *network.RULES) for finding in rule(machine)]
    if installation:
        findings += [
            finding for rule in (*software.RULES, *host_files.RULES) for finding in rule(machine, installation)
        ]
    findings += [*library_path.shadowing_rocm(machine, installation), *caches.miopen(machine)]
    findings += [*caches.jit_cache(machine, installation), *rccl.scratch_reclaim(machine, installation)]
    return Diagnosis(tuple(machine.gpus), tuple(machine.visible), machine.driver, tidy(findings))
