"""The suites in which no kernel launch was counted. They raise no package's level, so they are listed apart."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from gfxforge.evidence import results
from gfxforge.evidence.results import RunResult
from gfxforge.validate.report import Report


@dataclass(frozen=True)
class SuiteCell:
    name: str
    gfx: str
    result: RunResult

    @property
    def outcome(self) -> str:
        return "failed" if self.result.count("failed") else "passed" if self.result.count("passed") else "skipped"

    @property
    def detail(self) -> str:
        result = self.result
        where = "a GPU node" if result.report.backend == "hardware" else "the emulator"
        tests = f"{result.count(self.outcome)} of {len(result.cases)} tests"
        return f"{tests}, on {'the CPU' if result.cpu_only else where}"


def _uncounted(report: Report) -> Iterator[tuple[str, RunResult]]:
    runs = {run.name: run for run in report.suites}
    for name in dict.fromkeys(case.suite for case in report.tests):
        cases = tuple(case for case in report.tests if case.suite == name)
        if not any(case.launches for case in cases) and not (name in runs and runs[name].kernels):
            yield name, RunResult(report, cases, cpu_only=runs[name].cpu_only if name in runs else report.cpu_only)


def without_kernels(reports: Sequence[Report], superseded: Collection[str]) -> list[SuiteCell]:
    """`superseded` are the hashes of packages that have a newer build, so that a run with one is out of date."""
    run_results: dict[tuple[str, str], list[RunResult]] = {}
    for report in reports:
        if report.gfx and not any(package.sha256 in superseded for package in report.packages):
            for name, result in _uncounted(report):
                run_results.setdefault((name, report.gfx), []).append(result)
    chosen = ((key, results.decisive(runs)) for key, runs in sorted(run_results.items()))
    return [
        SuiteCell(name, gfx, results.first(runs, lambda run: run.passed) or runs[0])
        for (name, gfx), runs in chosen
        if runs
    ]
