"""Findings as CI wants them: a summary, JUnit, and GitHub's annotations."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from xml.etree.ElementTree import Element, SubElement

from gfxforge.validate.sanitizer.findings import KernelFinding

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def summary(findings: Sequence[KernelFinding]) -> str:
    kinds = Counter(finding.kind for finding in findings if finding.fails)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    parts = [f"{_counted(kinds.total(), 'finding')} ({listed})" if kinds else "no findings"]
    if notes := sum(finding.note and finding.suppressed is None for finding in findings):
        parts.append(_counted(notes, "note"))
    if suppressed := sum(finding.suppressed is not None for finding in findings):
        parts.append(f"{suppressed} suppressed")
    return f"sanitizer: {', '.join(parts)}"


def junit_suite(findings: Sequence[KernelFinding]) -> Element:
    suite = Element("testsuite", name="sanitizer")
    for finding in findings:
        where = f"at {finding.file}:{finding.line}" if finding.file else f"in {finding.kernel or 'a copy'}"
        case = SubElement(suite, "testcase", classname="sanitizer", name=f"{finding.kind} {where}")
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
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return []
    lines = []
    for finding in findings:
        if finding.suppressed is None:
            level = "notice" if finding.note else "error"
            properties = {**_anchor(finding, root.resolve()), "title": finding.kind}
            listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
            lines.append(f"::{level} {listed}::{finding.text().translate(_IN_MESSAGE)}")
    return lines


def _anchor(finding: KernelFinding, root: Path) -> dict[str, str]:
    """Its first line that is in the repository. The build may have been of a copy, so paths match by their ends."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    for frame in (frame for place in finding.places for frame in place.frames if not frame.library):
        parts = PurePath(frame.file).parts
        for skipped in range(len(parts)):
            file = root.joinpath(*parts[skipped:])
            if file.is_relative_to(workspace) and file.is_file():
                return {"file": str(file.relative_to(workspace)), "line": str(frame.line)}
    return {}


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
