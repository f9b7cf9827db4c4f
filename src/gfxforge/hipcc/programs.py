"""The one place where the driver starts other programs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class DriverError(Exception):
    """The command line cannot be carried out."""


class ProgramFailedError(Exception):
    """A program failed, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


class Outcome(NamedTuple):
    status: int
    # What it wrote to stderr.
    said: str = ""
    output: str = ""

    def show(self) -> None:
        """Ends as the program would have, had it not been captured."""
        sys.stderr.buffer.write(self.said.encode(errors="surrogateescape"))
        sys.stderr.flush()
        if self.status:
            raise ProgramFailedError(self.status)


def run(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    _start(command, cwd, env, None, None).show()


def attempt(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Outcome:
    """Holds back what the program says on stderr."""
    return _start(command, cwd, env, None, subprocess.PIPE)


def ask(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Outcome:
    """Holds back stdout too."""
    return _start(command, cwd, env, subprocess.PIPE, subprocess.PIPE)


def _start(
    command: Command, cwd: Path | None, env: Mapping[str, str] | None, stdout: int | None, stderr: int | None
) -> Outcome:
    argv = list(map(str, command))
    if os.environ.get("HIPCC_VERBOSE", "0") != "0":
        print(shlex.join(argv), file=sys.stderr, flush=True)
    done = subprocess.run(argv, cwd=cwd, env={**os.environ, **(env or {})}, stdout=stdout, stderr=stderr)
    if done.returncode < 0:
        raise DriverError(f"{Path(argv[0]).name} was killed by signal {-done.returncode}. Did memory run out?")
    said, output = ((data or b"").decode(errors="surrogateescape") for data in (done.stderr, done.stdout))
    return Outcome(done.returncode, said, output)


def dispatch(programs: Mapping[str, Callable[[list[str]], None]]) -> None:
    """Runs the one whose name its launcher has passed first."""
    try:
        programs[sys.argv[1]](sys.argv[2:])
    except ProgramFailedError as failure:
        sys.exit(failure.status)
    except (DriverError, OSError) as error:
        sys.exit(f"{sys.argv[1]}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
