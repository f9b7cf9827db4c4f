"""Runs one suite under pytest, and starts pytest again after each test that takes the process down."""

import json
import os
import shutil
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gfxforge import process
from gfxforge.paths import bundled
from gfxforge.validate import interposer
from gfxforge.validate.environment import Contents, Environment, ending
from gfxforge.validate.report import Case
from gfxforge.validate.suites import Suite

MAX_OUTPUT_BYTES = 8000
STARTUP = "(start-up)"

Kernel = tuple[str, str]  # the library's path, and the mangled name


@dataclass(frozen=True)
class Selection:
    timeout: float
    quick: bool = False
    keyword: str = ""


@dataclass
class Outcome:
    cases: list[Case] = field(default_factory=list)
    registered: set[Kernel] = field(default_factory=set)
    launched: set[Kernel] = field(default_factory=set)


def run(
    suite: Suite, environment: Environment, contents: Contents, counted: Sequence[Path], selection: Selection
) -> Outcome:
    """Counts the kernels of the libraries in `counted`, and with them those of any that the tests build."""
    with tempfile.TemporaryDirectory(prefix="gfxforge-", ignore_cleanup_errors=True) as folder:
        session = _Session(suite, environment, Path(folder), counted, selection)
        suite.stage(contents, session.tests, session.work / "site")
        if counted:
            shutil.copy(interposer.build(environment.prefix), session.tests / "launches.so")
        while session.attempt():
            pass
        return session.outcome


@dataclass
class _Session:
    suite: Suite
    environment: Environment
    work: Path
    counted: Sequence[Path]
    selection: Selection
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def tests(self) -> Path:
        return self.work / "tests"

    def attempt(self) -> bool:
        """Runs the tests that have no result yet. True if some may be left."""
        done = {case.name for case in self.outcome.cases}
        paths = [test for test in self.suite.manifest.tests or ["."] if test.partition("::")[0] not in done]
        if not paths:
            return False
        for name in ("events", "launches", "output"):
            (self.work / name).write_bytes(b"")
        status = process.run(
            self._command(paths), env=self._variables(done), cwd=self.tests, log_file=self.work / "output"
        ).status
        # A crash can cut the last line short.
        events = [json.loads(line) for line in (self.work / "events").read_text().split("\n")[:-1]]
        self._clean_up(events)
        return self._account(events, status, len(done))

    def _command(self, paths: list[str]) -> list[str | Path]:
        return [
            *(self.environment.python, "-m", "pytest", "-p", "gfxforge_plugin"),
            *("-p", "no:cacheprovider", "-p", "no:faulthandler"),
            *("-c", bundled("tests/kernels/pytest.ini"), "--rootdir=.", "--confcutdir=.", "--basetemp=../temporary"),
            # Capturing descriptors would lose the last words of a process that crashes.
            *("--capture=sys", "--tb=short", "--color=no", "-qq", "--no-summary", "--continue-on-collection-errors"),
            *(["-m", "not slow"] if self.selection.quick else []),
            *([f"-k={self.selection.keyword}"] if self.selection.keyword else []),
            *paths,
        ]

    def _variables(self, done: set[str]) -> dict[str, str]:
        # A fresh folder: a module left in the user's cache would pass without the run-time build being tried.
        builds = self.work / "extensions"
        preload = os.environ.get("LD_PRELOAD", "")
        orders = {
            "done": sorted(done),
            "events": str(self.work / "events"),
            "counted": [str(path) for path in (*self.counted, builds)] if self.counted else [],
            "timeout": self.selection.timeout,
            "preload": preload,
        }
        (self.work / "orders.json").write_text(json.dumps(orders))
        return {
            # Waves then run out of order, so that a missing barrier shows.
            "GFXFORGE_EMULATOR_SEED": "1",
            **self.environment.variables(self.work / "site"),
            "GFXFORGE_ORDERS": str(self.work / "orders.json"),
            "GFXFORGE_LAUNCHES": str(self.work / "launches"),
            # Relative, as LD_PRELOAD cannot hold a path with a space.
            "LD_PRELOAD": f"./launches.so {preload}" if self.counted else preload,
            "PYTEST_ADDOPTS": "",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "TORCH_EXTENSIONS_DIR": str(builds),
        }

    def _clean_up(self, events: list[dict[str, Any]]) -> None:
        """Ends what a dead test had started, and frees the lock of a build that it was in."""
        if events:
            with suppress(ProcessLookupError):
                os.killpg(events[0]["pid"], signal.SIGKILL)
        for lock in self.work.glob("extensions/**/lock"):
            lock.unlink()

    def _account(self, events: list[dict[str, Any]], status: int, done_before: int) -> bool:
        running, since = None, 0
        for event in events:
            kind, offset = event.pop("event"), event.pop("offset")
            if kind == "start":
                running, since = event["name"], offset
            elif kind == "collected":
                running = None
            elif kind == "kernels":
                self.outcome.registered.update(map(tuple, event["registered"]))
                self.outcome.launched.update(map(tuple, event["launched"]))
            elif kind == "result":
                if event["outcome"] == "failed":
                    event["message"] = f"{event['message']}\n{self._output(since, offset)}".strip()
                self.outcome.cases.append(Case(suite=self.suite.name, **event))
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
        cause = f"timed out after {self.selection.timeout:g} s" if hung else f"the test process {ending(status)}"
        self.outcome.cases.append(
            Case(suite=self.suite.name, name=name, outcome="failed", message=f"{cause}\n{output}")
        )

    def _output(self, start: int, end: int | None = None) -> str:
        with (self.work / "output").open("rb") as file:
            file.seek(start)
            output = file.read(None if end is None else end - start)
        if len(output) > MAX_OUTPUT_BYTES:
            output = output[: MAX_OUTPUT_BYTES // 2] + b"\n[...]\n" + output[-MAX_OUTPUT_BYTES // 2 :]
        return output.decode(errors="replace").strip()
