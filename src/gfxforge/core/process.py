"""The one place that starts subprocesses."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.progress import paused, step

Command = Sequence[str | Path]

_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Result:
    command: tuple[str, ...]
    status: int
    stdout: str
    stderr: str
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    def check(self) -> "Result":
        if self.ok:
            return self
        how = "timed out" if self.timed_out else f"failed with status {self.status}"
        tail = "\n".join((self.stderr or self.stdout).strip().splitlines()[-15:])
        raise GfxforgeError(f"{shlex.join(self.command[:2])} {how}:\n{tail}")


def environment(**changes: str) -> dict[str, str]:
    """This process's environment, less what would point another Python at our own modules."""
    return {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONHOME")} | changes


def run(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
    log_file: Path | None = None,
    stdin: str = "",
) -> Result:
    """Runs `command` and captures its output, or appends both streams to `log_file`.

    The command and its children are killed on a timeout or an interrupt, and if this process is.
    """
    argv = tuple(map(str, command))
    with ExitStack() as stack:
        sink = stack.enter_context(log_file.open("ab")) if log_file else subprocess.PIPE
        stack.enter_context(step(f"running {Path(argv[0]).name}", quiet=True, log_file=log_file))
        group = stack.enter_context(_on_our_death("kill -s KILL 0"))
        try:
            child = subprocess.Popen(
                argv,
                env=environment() if env is None else env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=sink,
                encoding="utf-8",
                errors="replace",
                process_group=group,
            )
        except (FileNotFoundError, PermissionError) as error:
            raise _cannot_start(argv[0], error) from error
        stack.enter_context(child)
        try:
            out, err = child.communicate(stdin, timeout)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
            child.kill()  # it may have left the group
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            out, err = child.communicate()
            return Result(argv, child.returncode, out or "", err or "", timed_out=True)
        return Result(argv, child.returncode, out or "", err or "")


def attach(command: Command, *, env: Mapping[str, str] | None = None) -> int:
    """Runs `command` on this process's terminal, and returns its status as a shell would."""
    argv = tuple(map(str, command))
    try:
        child = subprocess.Popen(argv, env=env)
    except (FileNotFoundError, PermissionError) as error:
        raise _cannot_start(argv[0], error) from error
    with child, paused(), _on_our_death(f"kill -s TERM {child.pid}"):
        try:
            status = child.wait()
        except BaseException:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
            raise
        finally:
            child.kill()
    return status if status >= 0 else 128 - status


def become(command: Command) -> NoReturn:
    """Replaces this process, so that signals and the exit status are the command's own."""
    argv = list(map(str, command))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which a program would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except (FileNotFoundError, PermissionError) as error:
        raise _cannot_start(argv[0], error) from error


@contextmanager
def _on_our_death(script: str) -> Iterator[int]:
    """Yields a new process group, whose leader runs `script` if we die: the kernel then closes its input."""
    command, silent = ["/bin/sh", "-c", f"read -r _; {script}"], subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, env={}, process_group=0
    ) as watch:
        try:
            yield watch.pid
        finally:
            watch.kill()


def _cannot_start(program: str, error: OSError) -> InputError:
    return InputError(f"cannot run {program}: {error.strerror}.", "Check that it is installed and executable.")
