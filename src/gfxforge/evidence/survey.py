"""The newest build of each package with GPU code, with what the audit and the test reports say of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rattler import Version

from gfxforge import matrix
from gfxforge.audit import audit
from gfxforge.audit.occupancy import occupancy
from gfxforge.conda.channel import Channel
from gfxforge.conda.reading import read_info
from gfxforge.core.progress import step
from gfxforge.envs.all_recipes import plan
from gfxforge.evidence import runs
from gfxforge.matrix import Target
from gfxforge.validate.report import FAILED, Report
from gfxforge.validate.suites import discover

NOT_BUILT = "not built"
_BACKENDS = ("hardware", "emulator")


@dataclass(frozen=True)
class Entry:
    name: str
    gfx: str
    level: str = NOT_BUILT
    record: dict[str, Any] | None = None
    errors: tuple[str, ...] = ()
    # How many kernels use so many vector registers, and how many reach so many waves for each SIMD.
    registers: tuple[tuple[int, int], ...] = ()
    waves: tuple[tuple[int, int], ...] = ()
    # The newest run on each backend, the strongest first.
    runs: tuple[Report, ...] = ()

    @property
    def kernels(self) -> int:
        return sum(count for _, count in self.registers)

    @property
    def needs_runtime(self) -> bool:
        return any(spec.split()[0] == "gfx-runtime" for spec in (self.record or {}).get("depends", ()))


def survey(channel: Channel) -> list[Entry]:
    data = matrix.load()
    recipes = plan([], data.select((), data.stack()), data.stack())
    entries = {
        (recipe.name, recipe.gfx): Entry(recipe.name, recipe.gfx)
        for recipe in recipes
        if recipe.gfx and recipe.extra.get("gpu_code")
    }
    without_code = {recipe.name for recipe in recipes if not recipe.extra.get("gpu_code")}
    newest = {}
    for record in sorted(channel.records(), key=lambda entry: (Version(entry["version"]), entry["build_number"])):
        if (gfx := record["build"].partition("_")[0]) in data.architectures and record["name"] not in without_code:
            newest[record["name"], gfx] = record
    reports = runs.kept(channel)
    for (name, gfx), record in newest.items():
        with step(f"inspecting {name} ({gfx})"):
            entries[name, gfx] = _entry(channel, record, gfx, reports)
    order = list(data.architectures)
    return sorted(entries.values(), key=lambda entry: (entry.name, order.index(entry.gfx)))


def _entry(channel: Channel, record: dict[str, Any], gfx: str, reports: Sequence[Report]) -> Entry:
    file = channel.path / record["subdir"] / f"{record['name']}-{record['version']}-{record['build']}.conda"
    inspection = audit(file, Target(gfx), exact=True)
    kernels = [kernel for inspected in inspection.files for kernel in inspected.worst]
    by_backend = {report.backend: report for report in _runs_of(record, file, reports)}
    shown = tuple(by_backend[backend] for backend in _BACKENDS if backend in by_backend)
    # The strongest run decides: a failure on hardware is not covered up by a pass in the emulator.
    tested = next((run for run in shown if run.status == FAILED or run.evidence in ("hardware", "emulated")), None)
    level = "compiled" if not inspection.ok else (tested.evidence or "failed") if tested else "inspected"
    return Entry(
        name=record["name"],
        gfx=gfx,
        level=level,
        record=record,
        errors=tuple(finding.message for finding in inspection.findings if finding.severity == "error"),
        registers=tuple(sorted(Counter(kernel.vgprs for kernel in kernels).items())),
        waves=tuple(sorted(Counter(reached[0] for kernel in kernels if (reached := occupancy(kernel))).items())),
        runs=shown,
    )


def _runs_of(record: dict[str, Any], file: Path, reports: Sequence[Report]) -> Iterator[Report]:
    """The reports that name this very file, and that tested it: one also names what was merely installed."""
    contents = {entry.get("sha256") for entry in read_info(file, "paths.json")["paths"]}
    suites = {suite.name for suite in discover(file.parent) if suite.manifest.package == record["name"]}
    for report in reports:
        named = any(package.sha256 == record["sha256"] for package in report.packages)
        exercised = any(extension.sha256 in contents for extension in report.extensions if extension.launched)
        if named and (exercised or any(case.suite in suites for case in report.tests)):
            yield report
