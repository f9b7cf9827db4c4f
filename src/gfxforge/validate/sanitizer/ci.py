"""Findings as CI wants them: a summary, JUnit, and GitHub's annotations."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from gfxforge.validate import annotations as github
from gfxforge.validate.sanitizer.findings import KernelFinding


def summary(findings: Sequence[KernelFinding]) -> str:
    kinds = Counter(finding.kind for finding in findings if finding.fails)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    parts = [f"{_counted(kinds.total(), 'finding')} ({listed})" if kinds else "no findings"]
    if notes := sum(finding.note and finding.suppressed is None for finding in findings):
        parts.append(_counted(notes, "note"))
    if suppressed := sum(finding.suppressed is not None for finding in findings):
        parts.append(f"{suppressed} suppressed")
    return f"sanitizer: {', '.join(parts)}"


def junit_suite(findings: Sequence[KernelFinding], name: str = "sanitizer") -> Element:
    suite = Element("testsuite", name=name)
    for finding in findings:
        where = f"at {finding.file}:{finding.line}" if finding.file else f"in {finding.kernel or 'a copy'}"
        case = SubElement(suite, "testcase", classname=name, name=f"{finding.kind} {where}")
        if finding.file:
            case.attrib |= {"file": finding.file, "line": str(finding.line)}
        if finding.suppressed is not None:
            SubElement(case, "skipped", message=finding.suppressed).text = finding.text()
        elif finding.fails:
            SubElement(case, "failure", type=finding.kind, message=finding.message).text = finding.text()
        else:
            SubElement(case, "system-out").text = finding.text()
    for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(key, str(sum(1 for _ in suite.iter(tag))))
    return suite


def annotations(findings: Sequence[KernelFinding], root: Path) -> list[str]:
    """Workflow commands to print, for the sources under `root`. There are none outside GitHub Actions."""
    return [
        github.command("note" if finding.note else "error", finding.kind, finding.text(), _own_lines(finding), root)
        for finding in findings
        if finding.suppressed is None and github.are_wanted()
    ]


def _own_lines(finding: KernelFinding) -> list[tuple[str, int]]:
    return [(frame.file, frame.line) for place in finding.places for frame in place.frames if not frame.library]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
