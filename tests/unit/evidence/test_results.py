"""Which of several runs a cell of the evidence rests on."""

import pytest

from gfxforge.evidence.results import RunResult, decisive
from gfxforge.evidence.suite_rows import other_suites
from gfxforge.validate.report import Case, Report, ReportedPackage, SuiteRun


def run(selection="all", launched=1, backend="emulator", **outcomes):
    cases = [Case(suite="app", name=name, outcome=outcome, launches=launched) for name, outcome in outcomes.items()]
    fields = {"backend": backend, "gfx": "gfx942", "selection": selection, "suites": [SuiteRun(name="app")]}
    return RunResult(Report(prefix="", host="", started="", tests=cases, **fields), tuple(cases), launched)


FAILS, NARROW, WIDE = run(a="passed", b="failed"), run("-k a", a="passed"), run(launched=9, a="passed", b="passed")


@pytest.mark.parametrize(
    ("runs", "chosen"),
    [
        ([FAILS, NARROW], 0),
        ([FAILS, run("-k b", b="passed")], 1),
        ([FAILS, run("-k b", a="passed", b="skipped")], 0),
        ([FAILS, WIDE, NARROW], 1),
        ([WIDE, FAILS], 1),
    ],
)
def test_a_failure_stands_until_it_is_mended_and_then_the_widest_pass_counts(runs, chosen):
    assert decisive(runs) == (runs[chosen],)


def test_a_pass_that_launched_nothing_proves_nothing():
    assert (run(a="passed").passed, run(launched=0, a="passed").passed) == (True, False)


def test_a_suite_with_no_kernel_is_listed_until_a_package_of_its_run_is_replaced():
    package = ReportedPackage(name="gfx-runtime", version="1", build="0", sha256="old")
    report = run(launched=0, backend="hardware", a="passed", b="skipped").report.with_changes(packages=[package])
    (cell,) = other_suites([WIDE.report, report], ["app"], [])
    assert (cell.name, cell.outcome, cell.detail) == ("app", "passed", "1 of 2 tests, on a GPU node")
    assert other_suites([report], ["app"], ["old"]) == []
