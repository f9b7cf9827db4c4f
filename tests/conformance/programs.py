"""Runs chosen tests of a program, and starts it again after each one that faults, crashes or takes too long."""

import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from frameworks import STARTED, GoogleTest, Thrust

from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError

FAULT = "gfxforge emulator: "
START_SECONDS, LIST_SECONDS = 120, 600
# A program that uses no CPU time for this long is waiting for something that will not come.
IDLE_SECONDS = 120
POLL_SECONDS = 0.2
KEPT_LINES = 30


@dataclass(frozen=True)
class Result:
    test: str
    outcome: str  # passed, skipped, slow, failed, fault or crashed
    seconds: float  # of CPU time
    output: str = ""


@dataclass(frozen=True)
class Program:
    command: Sequence[str | Path]
    variables: Mapping[str, str]
    framework: GoogleTest | Thrust
    provokes_faults: str | None = None

    def tests(self, pattern: str) -> list[str]:
        """Those in whose name the regular expression `pattern` is found."""
        listing = process.run([*self.command, self.framework.list_option], env=self.variables, timeout=LIST_SECONDS)
        return [
            name for name in dict.fromkeys(self.framework.names(listing.check().stdout)) if re.search(pattern, name)
        ]

    def run(self, tests: Sequence[str], limit: float) -> Iterator[Result]:
        """`limit` is the CPU seconds for each test."""
        left = set(tests)
        while left:
            before = len(left)
            for result in self._attempt(sorted(left), limit):
                left.discard(result.test)
                yield result
            if len(left) == before:
                raise GfxforgeError(f"{self.command[0]} ran none of {before} tests that it lists, such as {min(left)}.")

    def _attempt(self, tests: Sequence[str], limit: float) -> Iterator[Result]:
        with tempfile.TemporaryDirectory() as folder:
            command = [*self.command, *self.framework.choose(tests, Path(folder))]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            with subprocess.Popen(
                command, env=self.variables, cwd=folder, bufsize=0, process_group=0, **pipes
            ) as child:
                try:
                    yield from _follow(child, self, limit)
                finally:
                    with suppress(ProcessLookupError):  # some tests fork
                        os.killpg(child.pid, signal.SIGKILL)

    def outcome(self, test: str, ending: str, output: Sequence[str]) -> str:
        meant = self.provokes_faults and re.search(self.provokes_faults, test)
        return "fault" if not meant and any(FAULT in text for text in output) else ending


def _follow(child: subprocess.Popen[bytes], program: Program, limit: float) -> Iterator[Result]:
    """Ends at the first test that does not pass or skip: the card may be stopped, and later ones would fail with it."""
    running, began, output, any_ran = None, 0.0, [], False
    ending = "crashed"
    for line in _lines(child):
        seconds = _cpu_seconds(child.pid) - began
        event, test = program.framework.event(line or "") or (None, None)
        if event == STARTED:
            running, began, output = test, began + seconds, []
        elif event and test == running:
            outcome = program.outcome(running, event, output)
            yield Result(running, outcome, round(seconds, 2), "" if outcome == "passed" else "\n".join(output))
            if outcome not in ("passed", "skipped"):
                return
            running, any_ran = None, True
        elif line is not None and (len(output) < KEPT_LINES or FAULT in line):
            output.append(line[:500])
        elif seconds > (limit if running else START_SECONDS):
            ending = "slow"
            break
    if running:
        outcome = program.outcome(running, ending, output)
        yield Result(running, outcome, round(_cpu_seconds(child.pid) - began, 2), "\n".join(output))
    elif not any_ran:
        raise GfxforgeError("the test program started no test:\n" + "\n".join(output))


def _lines(child: subprocess.Popen[bytes]) -> Iterator[str | None]:
    """Its output, and None at intervals while it is silent."""
    pending, idle, used = b"", 0.0, 0.0
    while idle < IDLE_SECONDS:
        if select.select([child.stdout], [], [], POLL_SECONDS)[0]:
            if not (chunk := child.stdout.read(1 << 16)):
                return
            *lines, pending = re.split(rb"[\r\n]", pending + chunk)
            yield from (line.decode(errors="replace") for line in lines)
        else:
            before, used = used, _cpu_seconds(child.pid)
            idle = idle + POLL_SECONDS if used == before else 0
            yield None


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
