"""The suites in which no kernel launch was counted. They raise no package's level, so they are listed apart."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from gfxforge.evidence import standing
from gfxforge.evidence.standing import Showing
from gfxforge.validate.report import Report


@dataclass(frozen=True)
class SuiteCell:
    name: str
    gfx: str
    showing: Showing

    @property
    def outcome(self) -> str:
        return "failed" if self.showing.count("failed") else "passed" if self.showing.count("passed") else "skipped"

    @property
    def detail(self) -> str:
        showing = self.showing
        where = "a GPU node" if showing.report.backend == "hardware" else "the emulator"
        tests = f"{showing.count(self.outcome)} of {len(showing.cases)} tests"
        return f"{tests}, on {'the CPU' if showing.cpu_only else where}"


def _uncounted(report: Report) -> Iterator[tuple[str, Showing]]:
    runs = {run.name: run for run in report.suites}
    for name in dict.fromkeys(case.suite for case in report.tests):
        cases = tuple(case for case in report.tests if case.suite == name)
        if not any(case.launches for case in cases) and not (name in runs and runs[name].kernels):
            yield name, Showing(report, cases, cpu_only=runs[name].cpu_only if name in runs else report.cpu_only)


def without_kernels(reports: Sequence[Report], superseded: Collection[str]) -> list[SuiteCell]:
    """`superseded` are the hashes of packages that have a newer build, so that a run with one is out of date."""
    showings: dict[tuple[str, str], list[Showing]] = {}
    for report in reports:
        if report.gfx and not any(package.sha256 in superseded for package in report.packages):
            for name, showing in _uncounted(report):
                showings.setdefault((name, report.gfx), []).append(showing)
    chosen = ((key, standing.decisive(runs)) for key, runs in sorted(showings.items()))
    return [
        SuiteCell(name, gfx, standing.first(runs, lambda run: run.passed) or runs[0])
        for (name, gfx), runs in chosen
        if runs
    ]
