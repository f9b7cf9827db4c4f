"""The one place where the driver starts other programs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


class DriverError(Exception):
    """The command line cannot be carried out."""


class ProgramFailedError(Exception):
    """A program failed, and has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


def run(command: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    argv = list(map(str, command))
    if os.environ.get("HIPCC_VERBOSE", "0") != "0":
        print(shlex.join(argv), file=sys.stderr, flush=True)
    status = subprocess.call(argv, cwd=cwd, env={**os.environ, **(env or {})})
    if status < 0:
        raise DriverError(f"{Path(argv[0]).name} was killed by signal {-status}. Did memory run out?")
    if status:
        raise ProgramFailedError(status)
