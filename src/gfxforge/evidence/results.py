"""What the reports that a channel keeps add up to, for one package or one suite."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gfxforge.validate.report import FAILED, OK, Case, Report

LEVELS = {"hardware": "hardware", "emulator": "emulated"}  # by backend, the strongest first


@dataclass(frozen=True)
class RunResult:
    """The part of one run that concerns a package or a suite."""

    report: Report
    cases: tuple[Case, ...]
    launched: int | None = None  # of the package's kernels; None where launches were not counted
    cpu_only: bool = False

    def count(self, outcome: str) -> int:
        return sum(case.outcome == outcome for case in self.cases)

    def names(self, outcome: str) -> set[tuple[str, str]]:
        return {(case.suite, case.name) for case in self.cases if case.outcome == outcome}

    @property
    def failed(self) -> bool:
        # A report that does not say which suite is whose is taken as a whole.
        return bool(self.count("failed")) or (not self.report.suites and self.report.status == FAILED)

    @property
    def passed(self) -> bool:
        clean = self.report.with_changes(tests=list(self.cases)).status == OK
        return clean and self.launched != 0

    @property
    def skip_reasons(self) -> list[tuple[str, int]]:
        return self.report.with_changes(tests=list(self.cases)).skip_reasons


def _mends(later: RunResult, failure: RunResult) -> bool:
    """A narrower run that leaves out what failed mends nothing."""
    failed = failure.names("failed")
    retried = bool(failed) and failed <= later.names("passed")
    return later.passed and (retried or later.report.selection in ("all", failure.report.selection))


def decisive(run_results: Sequence[RunResult]) -> tuple[RunResult, ...]:
    """Of runs in order of time, one for each backend: a failure that still stands, or else the widest pass."""
    chosen = []
    for backend in LEVELS:
        runs = [result for result in run_results if result.report.backend == backend]
        unmended = [
            run
            for index, run in enumerate(runs)
            if run.failed and not any(_mends(later, run) for later in runs[index + 1 :])
        ]
        by_width = sorted(runs, key=lambda run: (run.passed, run.launched or 0, run.count("passed")))
        chosen += (unmended or by_width)[-1:]
    return tuple(chosen)


def first(run_results: Iterable[RunResult], counts: Callable[[RunResult], bool]) -> RunResult | None:
    """The strongest run decides: a failure on hardware is not covered up by a pass in the emulator."""
    return next((result for result in run_results if result.failed or counts(result)), None)
