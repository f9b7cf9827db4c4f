"""A report on disk, as JSON and JUnit."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from gfxforge.core.findings import Finding
from gfxforge.core.outputs import Output
from gfxforge.validate import sanitizer
from gfxforge.validate.report import Case, Emulated, Jobs, Report

JSON, JUNIT = "report.json", "junit.xml"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "skipped": "skipped", "xfailed": "skipped"}


def clear(folder: Path, force: bool = False) -> None:
    """Removes the last run's report, which must not be taken for that of a run that is killed."""
    outputs = _outputs(folder, force)
    for output in outputs:
        output.check()
    folder.mkdir(parents=True, exist_ok=True)
    for output in outputs:
        output.path.unlink(missing_ok=True)


def _outputs(folder: Path, force: bool) -> tuple[Output, Output]:
    return Output(folder / JUNIT, force, _is_our_junit), Output(folder / JSON, force, _is_our_json)


def _is_our_junit(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<testsuites name="gfxforge">' in file.read(200)


def _is_our_json(path: Path) -> bool:
    document = json.loads(path.read_bytes())
    keys = set(document) if isinstance(document, dict) else set()
    return {"version", "ok"} <= keys and ({"backend", "kernels", "xfailed"} <= keys or "kernel_findings" in keys)


def write(result: Report | Jobs, folder: Path, force: bool = False, more_suites: Iterable[Element] = ()) -> None:
    root = Element("testsuites", name="gfxforge")
    if isinstance(result, Jobs):
        root.append(_suite("slurm", {}, [], result.findings))
        root.extend(_of_report(job.gfx, job.report) for job in result.jobs if job.report)
    else:
        root.append(_of_report(result.gfx or result.backend, result))
    for report in result.reports if isinstance(result, Jobs) else [result]:
        if report.kernel_findings is not None:
            root.append(sanitizer.junit_suite(report.kernel_findings))
    root.extend(more_suites)
    _write(root, result.to_json(), folder, force)


def write_emulated(run: Emulated, folder: Path, force: bool) -> None:
    root = Element("testsuites", name="gfxforge")
    root.append(sanitizer.junit_suite(run.kernel_findings))
    message = f"the command ended with status {run.command_status}"
    failed = [Case(suite="command", name="status", outcome="failed", message=message)] if run.command_status else []
    if failed or run.findings:
        root.append(_suite("emulate", {}, failed, run.findings))
    lists = {
        "kernel_findings": [finding.to_json() for finding in run.kernel_findings],
        "findings": [finding.to_json() for finding in run.findings],
    }
    _write(root, {"version": 1, "ok": run.status == 0, "status": run.status, **lists}, folder, force)


def _write(root: Element, document: Mapping[str, object], folder: Path, force: bool) -> None:
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    junit, report = _outputs(folder, force)
    junit.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_XML.sub("?", text)}\n')
    report.write_text(json.dumps(document, indent=2) + "\n")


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
