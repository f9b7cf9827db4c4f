"""A failed test in the words of its project: its own files and lines, and the kernels that it launched."""

import re
import uuid
from itertools import dropwhile
from pathlib import Path

from gfxforge.audit.demangle import demangle
from gfxforge.core.files import write_text
from gfxforge.core.paths import cache_entry
from gfxforge.extensions import portability
from gfxforge.validate.report import Case, Report
from gfxforge.validate.sanitizer import KernelFinding

KERNELS_SHOWN = 8
# Our pytest plugin raises a kernel's fault again after the test has met it.
_OUR_FRAMES = re.compile(r"During handling of the above.*\n(?:\S*gfxforge_plugin\.py:.*\n(?: .*\n)*)+(?:E .*\n?)+")


def explained(report: Report, tree: Path) -> Report:
    launched = list({name for case in report.tests for name in case.kernels})
    texts = (
        {path: portability.text_of(path) for path in portability.files_of(tree, {*portability.SUFFIXES, ".py"})}
        if launched
        else {}
    )
    described = {
        name: f"{signature}{_place(signature, texts, tree)}"
        for name, signature in zip(launched, demangle(launched) if launched else (), strict=True)
    }

    def explain(case: Case) -> Case:
        kernels = "".join(f"\nlaunched {described[name]}" for name in case.kernels[-KERNELS_SHOWN:])
        return case.model_copy(update={"message": (_said_once(case.message) + kernels).replace(f"{tree}/", "")})

    found = report.kernel_findings and [_named_from(tree, finding) for finding in report.kernel_findings]
    return report.with_changes(tests=list(map(explain, report.tests)), kernel_findings=found)


def _named_from(tree: Path, finding: KernelFinding) -> KernelFinding:
    """Triton and Python name their files by the copy of the project that the tests ran in."""
    return KernelFinding.model_validate_json(finding.model_dump_json().replace(f"{tree}/", ""))


def write_log(report: Report) -> Path | None:
    failed = [f"FAILED {case.name}\n{case.message}\n" for case in report.tests if case.outcome == "failed"]
    if not failed:
        return None
    path = cache_entry("logs", f"{uuid.uuid4().hex[:8]}-tests-{report.gfx}.log")
    write_text(path, "\n".join(failed))
    return path


def _said_once(message: str) -> str:
    """The exception's text comes first, and again at the end of the traceback. Its first line is enough there."""
    lines = _OUR_FRAMES.sub("", message).removeprefix("gfxforge_plugin.").split("\n")
    repeated = {line[1:].strip() for line in lines if line.startswith("E ")}
    return "\n".join([lines[0], *dropwhile(lambda line: line.strip() in repeated, lines[1:])])


def _place(signature: str, texts: dict[Path, str], tree: Path) -> str:
    name = re.split(r"[<(]", signature.replace("(anonymous namespace)::", ""))[0].split()[-1].rpartition("::")[2]
    definition = re.compile(rf"(?:__global__[^;{{}}]{{0,300}}?|\bdef )\b({re.escape(name)})\s*\([^;{{}}]*?(?:\{{|:\s)")
    # A name does not tell namesakes apart, such as overloads or Triton kernels in two modules.
    places = [
        f"{path.relative_to(tree)}:{text.count(chr(10), 0, match.start(1)) + 1}"
        for path, text in sorted(texts.items())
        if name in text
        for match in definition.finditer(text)
    ]
    return f" at {' or '.join(places)}" if places else ""
