"""`check`'s results as the reports that `gfxforge test` writes."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal
from xml.etree.ElementTree import Element, SubElement

from gfxforge.core.findings import Finding
from gfxforge.extensions.check import Checked, comparisons_of, status_of
from gfxforge.extensions.compiles import Help
from gfxforge.extensions.widths import Comparison
from gfxforge.validate import sanitizer
from gfxforge.validate.report import Job, Jobs, Report


class _Verdict(Report):
    verdict: int
    # With AMD's tools alone, or through the CUDA layer, which gave this help.
    build: Literal["stock", "gfxforge"]
    help: list[Help]

    @property
    def status(self) -> int:
        return self.verdict


class _Verdicts(Jobs):
    verdict: int
    widths: list[Comparison]

    @property
    def status(self) -> int:
        return self.verdict

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"widths": [comparison.to_json() for comparison in self.widths]}


def kind_of_build(result: Checked) -> str:
    return "stock" if result.stock else "gfxforge"


def report_of(results: Sequence[Checked]) -> Report | Jobs:
    """Several architectures are reported as several jobs are."""
    if len(results) == 1:
        return _of_one(results[0])
    jobs = [
        Job(gfx=result.gfx, id="", state=result.evidence, log=str(result.log or ""), report=_of_one(result))
        for result in results
    ]
    return _Verdicts(jobs=jobs, findings=[], verdict=status_of(results), widths=comparisons_of(results))


def junit_suite(comparison: Comparison) -> Element:
    """A comparison with no finding is one test, which is skipped if no launch could be compared."""
    suite = sanitizer.junit_suite(comparison.findings, f"widths.{comparison.wide}.{comparison.narrow}")
    if not comparison.findings:
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name="the results agree")
        suite.set("tests", "1")
        if not comparison.launches:
            SubElement(case, "skipped", message="no launch could be compared")
            suite.set("skipped", "1")
    return suite


def _of_one(result: Checked) -> Report:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    report = result.tests or Report(prefix="", host=platform.node(), started=now, gfx=result.gfx)
    findings = [*result.findings, *report.findings]
    if result.evidence == "inspected" and not result.tests:
        findings.append(Finding.note("not-emulated", f"the emulator has no {result.gfx}, so no test was run."))
    verdict = {"verdict": result.status, "build": kind_of_build(result), "help": result.help}
    return _Verdict.model_validate(dict(report) | {"findings": findings} | verdict)
