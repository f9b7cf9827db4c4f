"""A report on disk, as JSON and JUnit."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding
from gfxforge.validate import sanitizer
from gfxforge.validate.report import Case, Jobs, Report

JSON, JUNIT = "report.json", "junit.xml"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "skipped": "skipped", "xfailed": "skipped"}


def clear(folder: Path) -> None:
    """Removes the last run's report, which must not be taken for that of a run that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (JSON, JUNIT):
        (folder / name).unlink(missing_ok=True)


def write(result: Report | Jobs, folder: Path) -> None:
    root = Element("testsuites", name="gfxforge")
    if isinstance(result, Jobs):
        root.append(_suite("slurm", {}, [], result.findings))
        root.extend(_of_report(job.gfx, job.report) for job in result.jobs if job.report)
    else:
        root.append(_of_report(result.gfx or result.backend, result))
    for report in result.reports if isinstance(result, Jobs) else [result]:
        if report.kernel_findings is not None:
            root.append(sanitizer.junit_suite(report.kernel_findings, strict=True))
    _write(root, result.to_json(), folder)


def write_sanitized(status: int, findings: Sequence[sanitizer.KernelFinding], folder: Path) -> None:
    """Of one command, which ended with `status`."""
    root = Element("testsuites", name="gfxforge")
    root.append(sanitizer.junit_suite(findings, strict=True))
    listed = [finding.to_json() for finding in findings]
    _write(root, {"version": 1, "ok": status == 0, "status": status, "kernel_findings": listed}, folder)


def _write(root: Element, document: Mapping[str, object], folder: Path) -> None:
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    write_text(folder / JUNIT, f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_XML.sub("?", text)}\n')
    write_text(folder / JSON, json.dumps(document, indent=2) + "\n")


def read(folder: Path) -> Report | None:
    # Listing the folder makes an NFS client forget that the file was missing.
    if folder / JSON not in folder.iterdir():
        return None
    return Report.model_validate(json.loads((folder / JSON).read_bytes()))


def _of_report(name: str, report: Report) -> Element:
    properties = {
        **report.model_dump(include={"backend", "gfx", "card", "driver", "pytorch", "hip", "host", "selection"}),
        "runtime": " ".join(report.runtime) or None,
        "kernels.launched": report.kernels.launched,
        "kernels.total": report.kernels.total,
        **{f"sha256.{package.name}": package.sha256 for package in report.packages},
        **{f"sha256.{extension.module}": extension.sha256 for extension in report.extensions},
    }
    return _suite(name, properties, report.tests, report.findings)


def _suite(name: str, properties: Mapping[str, object], cases: Iterable[Case], findings: Iterable[Finding]) -> Element:
    suite = Element("testsuite", name=name)
    listed = SubElement(suite, "properties")
    for key, value in properties.items():
        if value is not None:
            SubElement(listed, "property", name=key, value=str(value))
    for case in cases:
        element = SubElement(
            suite, "testcase", classname=f"{name}.{case.suite}", name=case.name, time=str(case.seconds)
        )
        if tag := _TAGS.get(case.outcome):
            SubElement(element, tag, type=case.outcome, message=case.message.partition("\n")[0]).text = case.message
    for finding in findings:
        if finding.severity == "error":
            element = SubElement(suite, "testcase", classname=f"{name}.checks", name=finding.code)
            SubElement(element, "error", message=finding.message).text = finding.fix
    for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(key, str(sum(1 for _ in suite.iter(tag))))
    return suite
