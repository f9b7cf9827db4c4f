"""Running jobs on Slurm through submitit, and learning how each ended."""

import io
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import submitit

from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.progress import log, step

LONGEST_POLL_SECONDS = 30
# How long a shared file system may take to show a job's files, and a busy controller to answer again.
FILE_DELAY_SECONDS = 10
SILENCE_SECONDS = 900

# From "JOB STATE CODES" in squeue's manual: a finding's code, and the words for it.
ENDINGS = {
    "COMPLETED": ("job-failed", "left no result"),
    "FAILED": ("job-failed", "failed"),
    "CANCELLED": ("job-cancelled", "was cancelled"),
    "TIMEOUT": ("job-timed-out", "timed out"),
    "DEADLINE": ("job-timed-out", "passed its deadline"),
    "OUT_OF_MEMORY": ("job-failed", "ran out of memory"),
    "PREEMPTED": ("job-cancelled", "was preempted"),
    "NODE_FAIL": ("job-failed", "lost its node"),
    "BOOT_FAIL": ("job-failed", "lost its node"),
    "UNKNOWN": ("job-failed", "is no longer known to Slurm"),
}


# sbatch lets these outrank the #SBATCH lines in which submitit passes every option.
OPTION_VARIABLES = {
    "account": "SBATCH_ACCOUNT",
    "constraint": "SBATCH_CONSTRAINT",
    "gres": "SBATCH_GRES",
    "partition": "SBATCH_PARTITION",
    "time": "SBATCH_TIMELIMIT",
}
# With one of these, the job would lose its log or its variables, run several times, or keep sbatch from returning.
_NEVER = ("OUTPUT", "ERROR", "EXPORT", "ARRAY_INX", "REQUEUE", "SIGNAL", "WAIT")


@dataclass(frozen=True)
class Task:
    subject: str  # what it is for, such as an architecture
    work: Callable[[], int]  # gives the job's exit status
    folder: Path
    options: Mapping[str, str]  # sbatch's, without the dashes


@dataclass(frozen=True)
class Ended:
    subject: str
    id: str
    state: str
    log: Path

    def __str__(self) -> str:
        return f"job {self.id} for {self.subject} {ENDINGS[self.state][1]} ({self.state})."

    @property
    def ran_to_its_end(self) -> bool:
        return self.state in ("COMPLETED", "FAILED", "UNKNOWN")

    @property
    def advice(self) -> str:
        if self.state == "FAILED" and not self.log.exists():
            return f"It wrote no log: the nodes must be able to write to {self.log.parent}, which a /tmp seldom allows."
        return f"Its log is {self.log}." + (" Give it longer with --time." if self.state == "TIMEOUT" else "")


class _Executor(submitit.SlurmExecutor):  # type: ignore[misc]
    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        given = self.parameters["additional_parameters"]
        unset = [variable for option, variable in OPTION_VARIABLES.items() if option in given]
        # From within an array job, submitit would look for its pickle under that job's ID.
        unset += ["SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", *(f"SBATCH_{name}" for name in _NEVER)]
        # They number the GPUs of the allocation that this may be run from, and Slurm does not replace them all.
        if "SLURM_JOB_ID" in os.environ:
            unset += [f"{name}_VISIBLE_DEVICES" for name in ("ROCR", "HIP", "CUDA")]
        return ["env", *(f"--unset={name}" for name in unset), "sbatch", str(submission_file_path)]

    @staticmethod
    def _get_job_id_from_submission_command(string: str) -> str:
        # submitit takes the first "job N" of a site's banner too, and cannot read what --parsable prints.
        if found := re.findall(r"Submitted batch job (\d+)|^(\d+)(?:;\S+)?$", string, re.MULTILINE):
            return "".join(found[-1])
        raise GfxforgeError(f"sbatch named no job: {string!r}.", "See with squeue --me whether one was submitted.")


def unless_set(defaults: Mapping[str, str]) -> dict[str, str]:
    """The `defaults` for which the user has set none of sbatch's own variables."""
    return {name: value for name, value in defaults.items() if not os.environ.get(OPTION_VARIABLES.get(name, ""))}


def check(options: Sequence[Mapping[str, str]], logs: Path) -> None:
    for name, value in (option for group in options for option in group.items()):
        if not re.fullmatch(r"[\w.,:&|*()\[\]=+@/-]+", value):
            raise InputError(f"--{name} {value!r} is not a value that Slurm takes.", "Write it as for sbatch.")
    if re.search(r"[%\\'\n]", str(logs)):
        raise InputError(f"Slurm cannot write its logs under {logs}.", "Choose a folder with none of % \\ '.")
    if missing := [program for program in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(program)]:
        raise InputError(f"--slurm needs {missing[0]}, which is not on PATH.", "Run this on a cluster's login node.")


def run(command: str, tasks: Sequence[Task]) -> list[Ended]:
    """Submits the jobs and waits for them. Any that are left when this is interrupted are cancelled."""
    waiting: list[submitit.Job] = []
    ended = []
    try:
        for task in tasks:
            waiting.append(_submit(command, task))
            log.info("submitted job %s for %s", waiting[-1].job_id, task.subject)
        for task, job in zip(tasks, list(waiting), strict=True):
            with step(f"waiting for job {job.job_id} ({task.subject})"):
                ended.append(Ended(task.subject, job.job_id, _wait(job.job_id), job.paths.stdout))
            waiting.remove(job)
    finally:
        for job in waiting:
            _ask("scancel", job.job_id)
    return ended


def await_files(job: Ended, are_there: Callable[[], object]) -> None:
    """A job that ran to its end, well or not, may have left files that do not show on this node yet."""
    deadline = time.monotonic() + FILE_DELAY_SECONDS
    while job.ran_to_its_end and not are_there() and time.monotonic() < deadline:
        time.sleep(1)


def _submit(command: str, task: Task) -> submitit.Job:
    executor = _Executor(task.folder)
    executor.update_parameters(
        job_name=f"gfxforge-{command}-{task.subject}",
        stderr_to_stdout=True,
        # With no job step, submitit's early signal reaches nothing, so a job out of time ends as TIMEOUT.
        use_srun=False,
        wckey=None,
        additional_parameters={"no-requeue": True, "export": "ALL", **task.options},
    )
    try:
        with redirect_stderr(io.StringIO()):  # submitit prints sbatch's complaint before it raises it
            return executor.submit(_job, task.work)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(
            f"Slurm refused the job for {task.subject}: {str(error).strip()}",
            f"Check {', '.join(f'--{name} {value}' for name, value in task.options.items())} against sinfo.",
        ) from None


def _job(work: Callable[[], int]) -> None:
    # submitit ignores SIGTERM, which would leave the work running until Slurm kills it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(work())
    except GfxforgeError as error:
        sys.exit(f"error: {error.message}\n  {error.fix}")


def _wait(job_id: str) -> str:
    pause, heard = 0.5, time.monotonic()
    while True:
        state = _state(job_id)
        if state in ENDINGS:
            return state
        if state:
            heard = time.monotonic()
        elif time.monotonic() - heard > SILENCE_SECONDS:
            raise GfxforgeError(f"squeue has not answered for {SILENCE_SECONDS} s.", "Check the controller with sinfo.")
        time.sleep(pause)
        pause = min(pause * 1.2, LONGEST_POLL_SECONDS)


def _ask(program: str, *arguments: str) -> process.Result:
    """Without the user's own filters, such as SQUEUE_PARTITION, under which a running job seems to be gone."""
    own = f"{program.upper()}_"
    variables = {name: value for name, value in process.environment().items() if not name.startswith(own)}
    return process.run([program, *arguments], env=variables)


def _state(job_id: str) -> str | None:
    """None while the controller does not answer. submitit asks only sacct, which needs an accounting database."""
    queue = _ask("squeue", "--noheader", "--all", "--states=all", "--format=%T", f"--jobs={job_id}")
    # Under SLURM_CLUSTERS a line names the cluster.
    if queue.ok and (states := re.findall(r"^\s*([A-Z_]+)\s*$", queue.stdout, re.MULTILINE)):
        return str(states[0])
    if not queue.ok and "Invalid job id" not in queue.stderr:
        return None
    if not shutil.which("sacct"):
        return "UNKNOWN"
    past = _ask("sacct", "--noheader", "--allocations", "--parsable2", "--format=State", f"--jobs={job_id}")
    return next((word for word in past.stdout.split() if word in ENDINGS), "UNKNOWN")
