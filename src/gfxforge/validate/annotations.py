"""GitHub's annotations: workflow commands that put a message on a line of a pull request."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from gfxforge.core.findings import Finding

if TYPE_CHECKING:
    from gfxforge.validate.report import Report

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_PLACE = re.compile(r"^([^\s:][^:\n]*):(\d+): ", re.MULTILINE)


def are_wanted() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def command(severity: str, title: str, text: str, places: Iterable[tuple[str, int]], root: Path) -> str:
    """It goes on the first of `places` that is a file under `root`."""
    properties = {**_anchor(places, root.resolve()), "title": title}
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{'notice' if severity == 'note' else severity} {listed}::{text.translate(_IN_MESSAGE)}"


def of_check(findings: Iterable[Finding], report: "Report | None", root: Path) -> Iterator[str]:
    """For its errors and warnings, and its failed tests. There are none outside GitHub Actions."""
    if not are_wanted():
        return
    for finding in findings:
        if finding.severity != "note":
            text = f"{finding.message}\n{finding.fix}".strip()
            yield command(finding.severity, finding.code, text, _places(finding.message), root)
    for case in report.tests if report else ():
        if case.outcome == "failed":
            yield command("error", case.name, case.message, _places(case.message), root)


def _places(text: str) -> list[tuple[str, int]]:
    return [(file, int(line)) for file, line in _PLACE.findall(text)]


def _anchor(places: Iterable[tuple[str, int]], root: Path) -> dict[str, str]:
    """The build may have been of a copy, so paths match by their ends."""
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve()
    for name, line in places:
        parts = PurePath(name).parts
        for skipped in range(len(parts)):
            file = root.joinpath(*parts[skipped:])
            if file.is_relative_to(workspace) and os.path.isfile(file):  # noqa: PTH113 - any text may stand there
                return {"file": str(file.relative_to(workspace)), "line": str(line)}
    return {}
