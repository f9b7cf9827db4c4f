"""The newest build of each package with GPU code, with what the audit and the test reports say of it."""

import re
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
from gfxforge.evidence import results, runs
from gfxforge.evidence.results import RunResult
from gfxforge.matrix import Target
from gfxforge.validate.report import Report
from gfxforge.validate.suites import discover

NOT_BUILT = "not built"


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
    # The run that counts on each backend, the strongest first, and the part of each that concerns this package.
    runs: tuple[Report, ...] = ()
    run_results: tuple[RunResult, ...] = ()
    deciding: RunResult | None = None

    @property
    def coverage(self) -> str:
        """How much of the package its level rests on."""
        if self.deciding and self.deciding.launched is None:
            return f"{len(self.deciding.cases)} tests, none of {self.kernels} kernels counted"
        return f"{self.deciding.launched if self.deciding else 0} of {self.kernels} kernels" if self.record else ""

    @property
    def kernels(self) -> int:
        """A name that several sources of a library have is one kernel, as in a test run."""
        return sum(count for _, count in self.registers)

    @property
    def needs_runtime(self) -> bool:
        return any(spec.split()[0] == "gfx-runtime" for spec in (self.record or {}).get("depends", ()))


def newest_builds(channel: Channel) -> list[Entry]:
    data = matrix.load()
    recipes = plan([], data.select((), data.stack()), data.stack())
    entries = {
        (recipe.name, recipe.gfx): Entry(recipe.name, recipe.gfx)
        for recipe in recipes
        if recipe.gfx and recipe.extra.get("gpu_code")
    }
    without_code = {recipe.name for recipe in recipes if not recipe.extra.get("gpu_code")}
    newest = {}
    for record in _oldest_first(channel):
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
    shown = results.decisive(list(_run_results(record, file, reports)))
    tested = results.first(shown, lambda run: run.passed and not run.cpu_only) if inspection.ok else None
    level = "inspected" if inspection.ok else "compiled"
    if tested:
        level = "failed" if tested.failed else results.LEVELS[tested.report.backend]
    return Entry(
        name=record["name"],
        gfx=gfx,
        level=level,
        record=record,
        errors=tuple(finding.message for finding in inspection.findings if finding.severity == "error"),
        registers=tuple(sorted(Counter(kernel.vgprs for kernel in kernels).items())),
        waves=tuple(sorted(Counter(reached[0] for kernel in kernels if (reached := occupancy(kernel))).items())),
        runs=tuple(result.report for result in shown),
        run_results=shown,
        deciding=tested,
    )


def _run_results(record: dict[str, Any], file: Path, reports: Sequence[Report]) -> Iterator[RunResult]:
    """From the reports that name this very file, what tested it: a report also names what was merely installed."""
    name, contents = record["name"], {entry.get("sha256") for entry in read_info(file, "paths.json")["paths"]}
    by_package = {suite.name for suite in discover(file.parent) if suite.manifest.package == name}
    for report in reports:
        if not any(package.sha256 == record["sha256"] for package in report.packages):
            continue
        extensions = [extension for extension in report.extensions if extension.sha256 in contents]
        launched = sum(extension.launched for extension in extensions) if extensions else None
        own = [suite for suite in report.suites if name in suite.packages]
        suites = {suite.name for suite in own} if report.suites else by_package
        if cases := tuple(case for case in report.tests if case.suite in suites or (launched and not own)):
            cpu_only = all(suite.cpu_only for suite in own) if own else report.cpu_only
            yield RunResult(report, cases, launched, cpu_only)


def superseded(channel: Channel) -> set[str]:
    """The hashes of the builds that have a newer one for the same architecture or stack."""
    records = _oldest_first(channel)
    newest = {(record["name"], _variant(record)): record["sha256"] for record in records}
    return {record["sha256"] for record in records} - set(newest.values())


def _variant(record: dict[str, Any]) -> str:
    return re.sub(r"(py)?h[0-9a-f]+_\d+$|\d+$", "", record["build"])


def _oldest_first(channel: Channel) -> list[dict[str, Any]]:
    return sorted(channel.records(), key=lambda record: (Version(record["version"]), record["build_number"]))
