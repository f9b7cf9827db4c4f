"""The suites that raise no package's level: they launch no kernel, or none that a package of the channel holds."""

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


def _uncounted(report: Report, with_code: Collection[str]) -> Iterator[tuple[str, RunResult]]:
    runs = {run.name: run for run in report.suites}
    for name in dict.fromkeys(case.suite for case in report.tests):
        cases = tuple(case for case in report.tests if case.suite == name)
        run = runs.get(name)
        launched = any(case.launches for case in cases) or (run and run.kernels)
        if not launched or (run and set(run.packages).isdisjoint(with_code)):
            yield name, RunResult(report, cases, cpu_only=run.cpu_only if run else report.cpu_only)


def other_suites(reports: Sequence[Report], with_code: Collection[str], superseded: Collection[str]) -> list[SuiteCell]:
    """`superseded` are the hashes of packages that have a newer build, so that a run with one is out of date."""
    run_results: dict[tuple[str, str], list[RunResult]] = {}
    for report in reports:
        if report.gfx and not any(package.sha256 in superseded for package in report.packages):
            for name, result in _uncounted(report, with_code):
                run_results.setdefault((name, report.gfx), []).append(result)
    chosen = ((key, results.decisive(runs)) for key, runs in sorted(run_results.items()))
    return [
        SuiteCell(name, gfx, results.first(runs, lambda run: run.passed) or runs[0])
        for (name, gfx), runs in chosen
        if runs
    ]
