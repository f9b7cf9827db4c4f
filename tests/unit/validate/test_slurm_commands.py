"""What submitit and Slurm's own variables would get wrong, with scripts in place of Slurm's commands."""

import os

import pytest

from gfxforge.core import slurm
from gfxforge.core.errors import GfxforgeError


@pytest.fixture
def submit(tmp_path, monkeypatch):
    def submit(answer="Submitted batch job 7", squeue="echo COMPLETED", **options):
        scripts = {"sbatch": f"env > {tmp_path}/env; printf '{answer}\\n'", "squeue": squeue, "srun": "", "sacct": ""}
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        (ended,) = slurm.run("test", [slurm.Task("gfx942", int, tmp_path / "logs", options)])
        return ended

    return submit


@pytest.mark.parametrize("answer", ["See job 3 for news\\nSubmitted batch job 7 on cluster c", "7", "7;cluster"])
def test_the_jobs_id_is_read_from_each_form_of_answer(submit, answer):
    assert submit(answer).id == "7"


def test_an_answer_with_no_id_is_an_error_of_ours(submit):
    with pytest.raises(GfxforgeError, match="sbatch named no job"):
        submit("queued")


def test_an_option_outranks_sbatchs_variable_which_outranks_a_default(submit, tmp_path, monkeypatch):
    inherited = {"SLURM_JOB_ID": "1", "SLURM_ARRAY_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "3", "SBATCH_EXPORT": "NONE"}
    for name, value in (inherited | {"SBATCH_PARTITION": "cpu", "SBATCH_TIMELIMIT": "9", "SBATCH_QOS": "low"}).items():
        monkeypatch.setenv(name, value)
    submit(partition="gpu", **slurm.unless_set({"time": "60", "gres": "gpu:1"}))
    seen = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert seen & {*inherited, "SBATCH_PARTITION"} == {"SLURM_JOB_ID"}
    assert {"SBATCH_TIMELIMIT", "SBATCH_QOS"} <= seen


def test_the_users_filters_and_cluster_do_not_hide_the_job(submit, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "cpu")
    ended = submit(squeue='echo "CLUSTER: c"; [ -n "$SQUEUE_PARTITION" ] || echo FAILED')
    assert ended.state == "FAILED" and "It wrote no log" in ended.advice
