"""One Slurm job for each architecture, through submitit."""

import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import submitit

from gfxforge import process
from gfxforge.errors import GfxforgeError, InputError
from gfxforge.findings import Finding
from gfxforge.progress import log, step
from gfxforge.validate import report_files, run
from gfxforge.validate.report import Job, Jobs

CPUS = 4
MEMORY = "16G"
LONGEST_POLL_SECONDS = 30
# How long a shared file system may take to show a report, and a busy controller to answer again.
REPORT_DELAY_SECONDS = 10
SILENCE_SECONDS = 900

# From "JOB STATE CODES" in squeue's manual.
ENDINGS = {
    "COMPLETED": ("job-failed", "left no report"),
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


@dataclass(frozen=True)
class Order:
    gfx: str
    request: run.Request
    options: Mapping[str, str]  # sbatch's, without the dashes


def test(orders: Sequence[Order], output: Path) -> Jobs:
    """Submits the jobs and waits for them. Any that are left when this is interrupted are cancelled."""
    output = output.absolute()
    _check(orders, output)
    for order in orders:
        run.fetch(order.request)
    waiting: dict[str, submitit.Job] = {}
    states = {}
    try:
        for order in orders:
            waiting[order.gfx] = _submit(order, output / order.gfx)
            log.info("submitted job %s for %s", waiting[order.gfx].job_id, order.gfx)
        submitted = dict(waiting)
        for gfx, job in submitted.items():
            with step(f"waiting for job {job.job_id} ({gfx})"):
                states[gfx] = _wait(job.job_id)
            del waiting[gfx]
    finally:
        for job in waiting.values():
            process.run(["scancel", job.job_id])
    jobs = [_collect(gfx, job, states[gfx], output / gfx) for gfx, job in submitted.items()]
    return Jobs(jobs=jobs, findings=[_unfinished(job) for job in jobs if not job.report])


def _check(orders: Sequence[Order], output: Path) -> None:
    for name, value in (option for order in orders for option in order.options.items()):
        if not re.fullmatch(r"[\w.,:&|*()\[\]=+@/-]+", value):
            raise InputError(f"--{name} {value!r} is not a value that Slurm takes.", "Write it as for sbatch.")
    if re.search(r"[%\\'\n]", str(output)):
        raise InputError(f"Slurm cannot write its logs under {output}.", "Choose an --output with none of % \\ '.")
    if missing := [program for program in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(program)]:
        raise InputError(f"--slurm needs {missing[0]}, which is not on PATH.", "Run this on a cluster's login node.")


def _submit(order: Order, folder: Path) -> submitit.Job:
    report_files.clear(folder)
    executor = submitit.SlurmExecutor(folder)
    executor.update_parameters(
        job_name=f"gfxforge-test-{order.gfx}",
        cpus_per_task=CPUS,
        stderr_to_stdout=True,
        # With no job step, submitit's early signal reaches nothing, so a job out of time ends as TIMEOUT.
        use_srun=False,
        wckey=None,
        additional_parameters={"mem": MEMORY, "no-requeue": True, **order.options},
    )
    try:
        return executor.submit(_job, order.request, folder)
    except submitit.core.utils.FailedJobError as error:
        raise InputError(
            f"Slurm refused the job for {order.gfx}: {str(error).strip()}",
            "Check --partition, --gres, --constraint, --account and --time against sinfo.",
        ) from None


def _job(request: run.Request, folder: Path) -> None:
    # submitit ignores SIGTERM, which would leave the tests running until Slurm kills them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # MIOpen's SQLite files fail or deadlock on a network file system.
    with tempfile.TemporaryDirectory(prefix="miopen-", dir=os.environ.get("SLURM_TMPDIR")) as cache:
        os.environ.update(MIOPEN_USER_DB_PATH=cache, MIOPEN_CUSTOM_CACHE_DIR=cache)
        try:
            report = run.test(request)
        except GfxforgeError as error:
            sys.exit(f"error: {error.message}\n  {error.fix}")
    report_files.write(report, folder)
    sys.exit(report.status)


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


def _state(job_id: str) -> str | None:
    """None while the controller does not answer. submitit asks only sacct, which needs an accounting database."""
    queue = process.run(["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job_id}"])
    if queue.ok and queue.stdout.split():
        return queue.stdout.split()[0]
    if not queue.ok and "Invalid job id" not in queue.stderr:
        return None
    if not shutil.which("sacct"):
        return "UNKNOWN"
    past = process.run(["sacct", "--noheader", "--allocations", "--parsable2", "--format=State", f"--jobs={job_id}"])
    return next((word for word in past.stdout.split() if word in ENDINGS), "UNKNOWN")


def _collect(gfx: str, job: submitit.Job, state: str, folder: Path) -> Job:
    report = None
    # A job whose tests fail ends as FAILED, and has a report.
    if state in ("COMPLETED", "FAILED", "UNKNOWN"):
        deadline = time.monotonic() + REPORT_DELAY_SECONDS
        while not (report := report_files.read(folder)) and time.monotonic() < deadline:
            time.sleep(1)
    return Job(gfx=gfx, id=job.job_id, state=state, log=str(job.paths.stdout), report=report)


def _unfinished(job: Job) -> Finding:
    code, what = ENDINGS[job.state]
    advice = " Give it longer with --time." if job.state == "TIMEOUT" else ""
    return Finding.error(code, f"job {job.id} for {job.gfx} {what} ({job.state}).", f"Its log is {job.log}.{advice}")
