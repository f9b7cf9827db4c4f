"""Runs pytest, and starts it again after each test that takes the process down."""

import json
import os
import re
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from gfxforge.core import process
from gfxforge.core.findings import Finding
from gfxforge.validate import interposer, sanitizer
from gfxforge.validate.environment import Environment, ending
from gfxforge.validate.report import Case

MAX_OUTPUT_BYTES = 8000
_ONLY_A_STATUS = re.compile(r"\S*KernelError: the launch of ")
MAX_FAULTS = 5
STARTUP = "(start-up)"
BETWEEN_TESTS = "(outside any test)"
TIMED_OUT = "timed out after"
# As `python -m pytest`, but a source tree in the current folder must not hide the package that was built from it.
PYTEST = "import sys; sys.path.append(sys.path.pop(0)); import pytest; sys.exit(pytest.main())"
OPTIONS = (
    *("-p", "gfxforge_plugin", "-p", "no:cacheprovider", "-p", "no:faulthandler"),
    # Capturing descriptors would lose the last words of a process that crashes.
    *("--capture=sys", "--tb=short", "--color=no", "-qq", "--no-summary", "--continue-on-collection-errors"),
)

Kernel = tuple[str, str]  # the library's path, and the mangled name


@dataclass(frozen=True)
class Plan:
    name: str
    folder: Path  # where pytest starts
    options: Sequence[str | Path]
    paths: Sequence[str]
    python_path: Sequence[Path]  # one of which has the plugin
    # The libraries whose kernels are counted; with them, any that the tests build.
    counted: Sequence[Path]
    without_kernel: Literal["fail", "skip", "pass"]
    timeout: float
    variables: Mapping[str, str]
    counts_triton: bool = False
    # Patterns of the file names of more libraries to count, in the processes that the tests start too.
    libraries: Sequence[str] = ()
    # Modules that could not be installed. Importing one succeeds, and a test that uses it is skipped.
    absent: Sequence[str] = ()
    sanitizes: bool = False
    suppressions: Sequence[sanitizer.Suppression] = ()
    # Our suites name upstream's faults by expected failures. A project's own may be about anything else.
    xfail_expects_faults: bool = False
    # Whether random numbers that the tests do not seed are the same in every run.
    seeds: bool = False

    @property
    def counts(self) -> bool:
        return bool(self.counted or self.counts_triton or self.libraries)


@dataclass
class Outcome:
    counted: bool
    cases: list[Case] = field(default_factory=list)
    registered: set[Kernel] = field(default_factory=set)
    launched: set[Kernel] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    # None unless the sanitizer watched a kernel.
    kernel_findings: list[sanitizer.KernelFinding] | None = None


def run(plan: Plan, environment: Environment) -> Outcome:
    with ExitStack() as stack:
        work = stack.enter_context(tempfile.TemporaryDirectory(prefix="gfxforge-", ignore_cleanup_errors=True))
        preload = ""
        if plan.counts:
            # By descriptor, as LD_PRELOAD cannot hold a path with a space.
            library = stack.enter_context(interposer.build(environment.prefix).open("rb"))
            preload = f"{Path('/proc/self').resolve()}/fd/{library.fileno()}"
        recording = stack.enter_context(sanitizer.recording(plan.sanitizes))
        session = _Session(plan, environment, Path(work), preload, recording, Outcome(counted=plan.counts))
        while session.attempt():
            pass
        session.conclude()
        return session.outcome


@dataclass
class _Session:
    plan: Plan
    environment: Environment
    work: Path
    preload: str
    recording: sanitizer.Recording
    outcome: Outcome
    stray_faults: list[sanitizer.KernelFinding] = field(default_factory=list)

    def attempt(self) -> bool:
        """Runs the tests that have no result yet. True if some may be left."""
        done = {case.name for case in self.outcome.cases}
        paths = [path for path in self.plan.paths if path.partition("::")[0] not in done]
        if self.plan.paths and not paths:
            return False
        for name in ("events", "launches", "output"):
            (self.work / name).write_bytes(b"")
        command = [self.environment.python, "-c", PYTEST, *OPTIONS, *self.plan.options, *paths]
        result = process.run(command, env=self._variables(done), cwd=self.plan.folder, log_file=self.work / "output")
        # A crash can cut the last line short.
        events = [json.loads(line) for line in (self.work / "events").read_text().split("\n")[:-1]]
        if any(event["event"] == "end" for event in events):
            self.outcome.findings += self.recording.wait_for_processes()
        self._clean_up(events)
        return self._account(events, result.status, len(done))

    def conclude(self) -> None:
        if faults := [*self.stray_faults, *self.recording.take_faults()]:
            case = Case(suite=self.plan.name, name=BETWEEN_TESTS, outcome="failed")
            self.outcome.cases.append(_failed_by(faults, case))
        found = self.recording.findings(self.plan.suppressions)
        if self.plan.sanitizes and (found or self.recording.watched_a_kernel(self.environment.prefix)):
            self.outcome.kernel_findings = found

    def _variables(self, done: set[str]) -> dict[str, str]:
        # A fresh folder: a module left in the user's cache would pass without the run-time build being tried.
        builds = self.work / "extensions"
        theirs = self.environment.variables().get("LD_PRELOAD", "")
        orders = {
            "done": sorted(done),
            "events": str(self.work / "events"),
            "recording": str(self.recording.folder),
            "counted": [str(path) for path in (*self.plan.counted, builds)] if self.plan.counts else [],
            "libraries": list(self.plan.libraries),
            "without_kernel": self.plan.without_kernel,
            "timeout": self.plan.timeout,
            "preload": theirs,
            "triton": self.plan.counts_triton,
            "absent": list(self.plan.absent),
            "seeds": self.plan.seeds,
        }
        (self.work / "orders.json").write_text(json.dumps(orders))
        return {
            # Waves then run out of order, so that a missing barrier shows.
            "GFXFORGE_EMULATOR_SEED": "1",
            **self.environment.variables(*self.plan.python_path),
            **self.plan.variables,
            **self.recording.variables,
            "GFXFORGE_ORDERS": str(self.work / "orders.json"),
            "GFXFORGE_LAUNCHES": str(self.work / "launches"),
            "LD_PRELOAD": f"{self.preload} {theirs}".strip(),
            "TORCH_EXTENSIONS_DIR": str(builds),
        }

    def _clean_up(self, events: list[dict[str, Any]]) -> None:
        """Ends what a dead test had started, and frees the lock of a build that it was in."""
        if events:
            with suppress(ProcessLookupError):
                os.killpg(events[0]["group"], signal.SIGKILL)
        for lock in self.work.glob("extensions/**/lock"):
            lock.unlink()

    def _account(self, events: list[dict[str, Any]], status: int, done_before: int) -> bool:
        running, since = None, 0
        for event in events:
            kind, offset, recorded = event.pop("event"), event.pop("offset"), event.pop("recorded")
            if kind == "start":
                self.stray_faults += self.recording.take_faults(recorded)
                running, since = event["name"], offset
            elif kind == "collected":
                running = None
            elif kind == "kernels":
                self.outcome.registered.update(map(tuple, event["registered"]))
                self.outcome.launched.update(map(tuple, event["launched"]))
            elif kind == "result":
                if event["outcome"] == "failed":
                    event["message"] = f"{event['message']}\n{self._output(since, offset)}".strip()
                self._add(Case(suite=self.plan.name, **event), recorded)
                running = None
            elif kind == "end":
                return False
        progressed = len({case.name for case in self.outcome.cases}) > done_before
        if running or not progressed:
            self._record_death(running or STARTUP, status, since)
        return len({case.name for case in self.outcome.cases} - {STARTUP}) > done_before

    def _record_death(self, name: str, status: int, since: int) -> None:
        output = self._output(since)
        # faulthandler's watchdog begins its report so.
        hung = b"Timeout (" in (self.work / "output").read_bytes()[since:]
        cause = f"{TIMED_OUT} {self.plan.timeout:g} s" if hung else f"the test process {ending(status)}"
        self._add(Case(suite=self.plan.name, name=name, outcome="failed", message=f"{cause}\n{output}"))

    def _add(self, case: Case, recorded: Mapping[str, int] | None = None) -> None:
        """A fault in any process, while a test runs, fails that test."""
        expected = case.outcome == "xfailed" and self.plan.xfail_expects_faults
        excuse = f"{case.name} is expected to fail: {case.message}" if expected else None
        faults = self.recording.take_faults(recorded, excuse)
        self.outcome.cases.append(_failed_by(faults, case) if faults else case)

    def _output(self, start: int, end: int | None = None) -> str:
        with (self.work / "output").open("rb") as file:
            file.seek(start)
            output = file.read(None if end is None else end - start)
        if len(output) > MAX_OUTPUT_BYTES:
            output = output[: MAX_OUTPUT_BYTES // 2] + b"\n[...]\n" + output[-MAX_OUTPUT_BYTES // 2 :]
        return output.decode(errors="replace").strip()


def _failed_by(faults: Sequence[sanitizer.KernelFinding], case: Case) -> Case:
    # A launch's bare status, which is all that the plugin has of a child's, says less than its fault.
    said = case.message if case.outcome == "failed" and not _ONLY_A_STATUS.match(case.message) else ""
    new = [fault.as_printed() for fault in faults[:MAX_FAULTS] if fault.message not in said]
    return case.model_copy(update={"outcome": "failed", "message": "\n".join([*new, said]).strip()})
