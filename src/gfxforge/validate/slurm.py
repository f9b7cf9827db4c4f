"""`test --slurm`: one job for each architecture."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gfxforge.core import slurm
from gfxforge.core.findings import Finding
from gfxforge.validate import report_files, run
from gfxforge.validate.report import Job, Jobs

RESOURCES = {"cpus-per-task": "4", "mem": "16G"}


@dataclass(frozen=True)
class Order:
    gfx: str
    request: run.RunRequest
    options: Mapping[str, str]  # sbatch's, without the dashes


def test(orders: Sequence[Order], output: Path, force: bool) -> Jobs:
    output = output.absolute()
    slurm.check([order.options for order in orders], output)
    tasks = []
    for order in orders:
        folder = output / order.gfx
        run.fetch(order.request)
        report_files.clear(folder, force)
        tasks.append(
            slurm.Task(order.gfx, partial(_job, order.request, folder), folder, {**RESOURCES, **order.options})
        )
    jobs, findings = [], []
    for ended in slurm.run("test", tasks):
        # A job whose tests fail ends as FAILED, and has a report.
        read = partial(report_files.read, output / ended.subject)
        slurm.await_files(ended, read)
        report = read() if ended.ran_to_its_end else None
        jobs.append(Job(gfx=ended.subject, id=ended.id, state=ended.state, log=str(ended.log), report=report))
        if not report:
            findings.append(Finding.error(slurm.ENDINGS[ended.state][0], str(ended), ended.advice))
    return Jobs(jobs=jobs, findings=findings)


def _job(request: run.RunRequest, folder: Path) -> int:
    # MIOpen's SQLite files fail or deadlock on a network file system.
    with tempfile.TemporaryDirectory(prefix="miopen-", dir=os.environ.get("SLURM_TMPDIR")) as cache:
        os.environ.update(MIOPEN_USER_DB_PATH=cache, MIOPEN_CUSTOM_CACHE_DIR=cache)
        report = run.test(request)
    report_files.write(report, folder)
    return report.status
