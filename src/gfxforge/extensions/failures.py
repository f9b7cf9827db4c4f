"""A failed test in the words of its project: its own files and lines, and the kernels that it launched."""

import re
import uuid
from collections.abc import Callable
from itertools import dropwhile
from pathlib import Path

from gfxforge import matrix
from gfxforge.audit.demangle import demangle
from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry
from gfxforge.extensions import advice
from gfxforge.matrix import Architecture
from gfxforge.scaffold.sources import NATIVE, files_of, text_of
from gfxforge.validate.report import Case, Report
from gfxforge.validate.sanitizer import KernelFinding

KERNELS_SHOWN = 8
# Our pytest plugin raises a kernel's fault after the test, which may have met it too.
_OUR_FRAMES = re.compile(
    r"(?m)^(?:During handling of the above.*\n)?(?:\S*gfxforge_plugin\.py:.*\n(?: .*\n)*)+(?:E .*\n?)+"
)
_QUOTED = re.compile(r"(?m)^E +(\S.*)\nE +\^$")
_FRAME = re.compile(r"(?m)^(\S+\.py):(\d+): in ")
_TOO_MUCH_LDS = re.compile(r"cannot launch (.+?): (\d+) bytes of static and (\d+) of dynamic LDS")
# What the layer's card, an A100, gives a block.
_LDS_OF_AN_A100 = 163 * 1024


def explained(report: Report, tree: Path, architecture: Architecture) -> Report:
    launched = list({name for case in report.tests for name in case.kernels})
    texts = {path: text_of(path) for path in files_of(tree, {*NATIVE, ".py"})} if launched else {}
    described = {
        name: f"{signature}{_place(signature, texts, tree)}"
        for name, signature in zip(launched, demangle(launched) if launched else (), strict=True)
    }

    def explain(case: Case) -> Case:
        kernels = "".join(f"\nlaunched {described[name]}" for name in case.kernels[-KERNELS_SHOWN:])
        return case.model_copy(update={"message": (_said_once(case.message) + kernels).replace(f"{tree}/", "")})

    found = report.kernel_findings and [_named_from(tree, finding) for finding in report.kernel_findings]
    cases = list(map(explain, report.tests))
    hints = (_from_triton(case, tree, architecture) for case in cases if case.outcome == "failed")
    return report.with_changes(dict.fromkeys(filter(None, hints)), tests=cases, kernel_findings=found)


def excused_for_want_of_kernels(report: Report) -> Report:
    """Where gfxforge could not compile a project's kernels, a test that failed before any launch shows nothing."""
    return _excused(report, lambda case: not case.launches, "its kernels could not be compiled")


def _excused(report: Report, applies: Callable[[Case], object], why: str) -> Report:
    skipped = {"outcome": "skipped", "message": f"not validated: {why}"}
    excused = (case.outcome == "failed" and applies(case) for case in report.tests)
    cases = [case.model_copy(update=skipped) if one else case for case, one in zip(report.tests, excused, strict=True)]
    return report.with_changes(tests=cases)


def excused_for_want_of_lds(report: Report, architecture: Architecture) -> Report:
    """The layer tells a project that it has an A100, so a launch that would fit on one is no fault of the project's."""

    def asked(message: str) -> tuple[str, int] | None:
        match = _TOO_MUCH_LDS.search(message)
        return (match[1], size) if match and (size := int(match[2]) + int(match[3])) <= _LDS_OF_AN_A100 else None

    def finding(kernel: str, size: int) -> Finding:
        cards = [card.name for card in matrix.load().architectures.values() if card.lds_bytes >= size]
        message = f"{kernel} needs {size:,} bytes of shared memory. An A100 has that, and {architecture.name} has not."
        fix = f"Its tests were not validated. Give it at most {architecture.lds_bytes:,} bytes on this card"
        return Finding.error("beyond-gfxforge", message, f"{fix}, or use {' or '.join(cards)}." if cards else f"{fix}.")

    faults = report.kernel_findings or []
    return _excused(report, lambda case: asked(case.message), "the card has too little shared memory").with_changes(
        dict.fromkeys(finding(*launch) for fault in faults if (launch := asked(fault.message))),
        kernel_findings=report.kernel_findings and [fault for fault in faults if not asked(fault.message)],
    )


def _from_triton(case: Case, tree: Path, architecture: Architecture) -> Finding | None:
    if not (found := advice.for_triton(case.message, architecture)):
        return None
    frames = [f"{file}:{line}" for file, line in _FRAME.findall(case.message) if file[0] != "/" and file[:2] != ".."]
    own = [frame for frame in reversed(frames) if (tree / frame.rpartition(":")[0]).is_file()]
    place = next(iter([*_lines_quoted(case.message, tree), *own]), case.name)
    return Finding.error("triton-failed", f"{place}: {found[0]}", found[1])


def _lines_quoted(message: str, tree: Path) -> list[str]:
    """Triton numbers a kernel's lines from its `def`, but quotes the one at fault, which is placed if it is unique."""
    if not (quoted := _QUOTED.findall(message)):
        return []
    lines = ((path, *line) for path in files_of(tree, {".py"}) for line in enumerate(text_of(path).split("\n"), 1))
    places = [f"{path.relative_to(tree)}:{number}" for path, number, text in lines if text.strip() == quoted[0].strip()]
    return places if len(places) == 1 else []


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
