"""What an audit found."""

from dataclasses import dataclass
from typing import Any

from gfxforge.audit.demangle import demangle
from gfxforge.audit.occupancy import badness, occupancy
from gfxforge.core.findings import Finding, no_errors
from gfxforge.formats.code_object import Kernel
from gfxforge.matrix import Target


@dataclass(frozen=True)
class File:
    """A file with GPU code, or one that could not be read."""

    path: str
    kernels_by_target: dict[Target, int]
    kernels: int  # for one card: the largest count among the targets asked about, or among all
    translation_units: int
    code_object_versions: tuple[int, ...]
    worst: tuple[Kernel, ...]  # each name once, worst first; a library's packed kernels are listed with their pack
    unknown: bool

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self.kernels_by_target)

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "targets": list(map(str, self.targets)),
            "kernels": self.kernels,
            "kernels_by_target": {str(target): count for target, count in self.kernels_by_target.items()},
            "translation_units": self.translation_units,
            "code_object_versions": list(self.code_object_versions),
            "unknown": self.unknown,
        }


@dataclass(frozen=True)
class Report:
    files: tuple[File, ...]
    findings: tuple[Finding, ...]
    limit: int | None = None

    @property
    def ok(self) -> bool:
        return no_errors(self.findings)

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(dict.fromkeys(target for file in self.files for target in file.targets))

    def resources(self) -> list[dict[str, Any]]:
        """The worst kernels of all the files, worst first."""
        pairs = ((file, kernel) for file in self.files for kernel in file.worst)
        worst = sorted(pairs, key=lambda pair: badness(pair[1]), reverse=True)[: self.limit]
        rows = []
        for (file, kernel), name in zip(worst, demangle([kernel.name for _, kernel in worst]), strict=True):
            waves, most = occupancy(kernel) or (None, None)
            named = {"name": name, "symbol": kernel.name, "path": file.path, "target": str(kernel.target)}
            rows.append(kernel._asdict() | named | {"occupancy": waves, "max_occupancy": most})
        return rows

    def to_json(self) -> dict[str, Any]:
        return {
            "version": 1,
            "ok": self.ok,
            "files": [file.to_json() for file in self.files],
            "resources": self.resources(),
            "findings": [finding.to_json() for finding in self.findings],
        }
