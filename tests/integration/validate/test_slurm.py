"""`gfxforge test --slurm` and the sbatch template, on a real Slurm."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import slurm
from support.commands import ROOT, gfxforge, run
from support.environments import codes, make_environment, make_suite, run_suites

RECORDS_ITS_JOB = """
    import json, os, pathlib
    def test_job():
        pathlib.Path(os.environ["SEEN"], os.environ["SLURM_JOB_ID"]).write_text(json.dumps(dict(os.environ)))
"""
SLEEPS = """
    import os, pathlib, time
    def test_sleep():
        pathlib.Path(os.environ["SEEN"], os.environ["SLURM_JOB_ID"]).write_text(str(os.getpid()))
        time.sleep(300)
"""


@pytest.fixture
def env(slurm_cluster, tmp_path):
    (tmp_path / "seen").mkdir()
    return slurm_cluster | {"SEEN": str(tmp_path / "seen")}


def prefix_for(folder, gfx, test, **options):
    return make_suite(make_environment(folder / gfx, gfx=gfx, **options), test_it=test)


@contextmanager
def submitted(folder, env, *arguments):
    """Yields the running command, and the ID of its job once a test sleeps in it."""
    prefix = prefix_for(folder, "gfx942", SLEEPS)
    command = [sys.executable, "-m", "gfxforge", "test", "--slurm", f"--prefix=gfx942={prefix}", "--json", *arguments]
    variables = os.environ | env | {"PYTHONPATH": str(ROOT / "src")}
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE) as waiting:
        try:
            yield waiting, slurm.wait_for(lambda: list((folder / "seen").iterdir()))[0].name
        finally:
            waiting.kill()


def outcome(waiting):
    report = json.loads(waiting.communicate(timeout=180)[0])
    assert (waiting.returncode, report["ok"]) == (1, False)
    return codes(report), report["jobs"][0]["state"]


def test_each_architecture_gets_its_own_job(tmp_path, env):
    for gfx in ("gfx90a", "gfx942"):
        prefix_for(tmp_path, gfx, RECORDS_ITS_JOB)
    options = "--partition old --partition MI300X=new --gres gfx90a=gpu:mi210:1 --gres gfx942=gpu:mi300x:1"
    options += " --constraint gfx90a=cdna2 --constraint gfx942=cdna3|cdna2 --account lab-{gfx}"
    arguments = [*options.split(), "--output=my reports"]
    report = run_suites(tmp_path / "{gfx}", tmp_path, "--slurm", "--gfx=gfx90a,gfx942", *arguments, env=env)

    assert (report["passed"], report["backend"], report["gfx"]) == (2, "emulator", "gfx90a,gfx942")
    wanted = {"gfx90a": ("old", "mi210", "cdna2"), "gfx942": ("new", "mi300x", "cdna3|cdna2")}
    for job in report["jobs"]:
        partition, card, features = wanted[job["gfx"]]
        assert (job["state"], job["report"]["gfx"]) == ("COMPLETED", job["gfx"])
        known = run("scontrol", "show", "job", job["id"], env=env).stdout.split()
        assert {f"Partition={partition}", f"Features={features}", f"Account=lab-{job['gfx']}"} <= set(known)
        assert f"TresPerNode=gres:gpu:{card}:1" in known
        seen = json.loads((tmp_path / "seen" / job["id"]).read_text())
        assert "miopen-" in seen["MIOPEN_USER_DB_PATH"] == seen["MIOPEN_CUSTOM_CACHE_DIR"]
        assert not Path(seen["MIOPEN_USER_DB_PATH"]).exists()
    junit = ElementTree.parse(tmp_path / "my reports/junit.xml")
    assert [case.get("classname") for case in junit.iter("testcase")] == ["gfx90a.sample", "gfx942.sample"]


def test_failed_tests_the_wrong_card_and_a_job_that_dies_are_told_apart(tmp_path, env):
    prefix_for(tmp_path, "gfx90a", "def test_wrong(): assert 1 == 2")
    make_suite(make_environment(tmp_path / "gfx942", gfx="gfx90a"), test_it="def test_right(): assert True")
    prefix_for(tmp_path, "gfx950", "import os\ndef test_ends_the_job(): os.kill(os.getppid(), 9)")
    report = run_suites(tmp_path / "{gfx}", tmp_path, "--slurm", "--gfx=gfx90a,gfx942,gfx950", env=env, status=1)
    failing, misplaced, dead = report["jobs"]
    assert failing["report"]["failed"] == report["failed"] == 1
    assert codes(misplaced["report"]) == ["wrong-card"]
    assert (dead["state"], dead["report"], codes(report)) == ("FAILED", None, ["job-failed"])


def test_a_cancelled_job(tmp_path, env):
    with submitted(tmp_path, env) as (waiting, job):
        run("scancel", job, env=env)
        assert outcome(waiting) == (["job-cancelled"], "CANCELLED")
    assert ElementTree.parse(tmp_path / "test-report/junit.xml").find("*/testcase/error") is not None


@pytest.mark.full
def test_a_job_out_of_time(tmp_path, env):
    with submitted(tmp_path, env, "--time=1") as (waiting, _):
        assert outcome(waiting) == (["job-timed-out"], "TIMEOUT")


def test_an_interrupt_cancels_the_job(tmp_path, env):
    with submitted(tmp_path, env) as (waiting, job):
        waiting.send_signal(signal.SIGTERM)
        assert waiting.wait(60) != 0
    slurm.wait_for(lambda: "CANCELLED" in run("squeue", "--states=all", "--format=%T", f"--jobs={job}", env=env).stdout)


def test_a_refused_job_takes_the_others_with_it(tmp_path, env):
    prefix = prefix_for(tmp_path, "gfx942", SLEEPS)
    arguments = ["--gfx=gfx90a,gfx942", "--partition=closed", "--partition=gfx942=absent"]
    done = gfxforge("test", "--slurm", "--prefix", prefix, *arguments, cwd=tmp_path, env=env, status=2)
    assert "Slurm refused the job for gfx942" in done.stderr
    assert "nvalid partition" in done.stderr
    assert run("squeue", "--noheader", "--partition=closed", env=env).stdout == ""


def test_the_sbatch_template(tmp_path, env):
    prefix = prefix_for(tmp_path, "gfx942", RECORDS_ITS_JOB)
    (tmp_path / "gfxforge").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m gfxforge "$@"\n')
    (tmp_path / "gfxforge").chmod(0o755)
    env |= {"PATH": f"{tmp_path}:{env['PATH']}", "PYTHONPATH": ROOT / "src"}
    sbatch = ["sbatch", "--wait", "--parsable", ROOT / "scripts/test.sbatch", prefix]

    run(*sbatch, cwd=tmp_path, env=env, status=3)
    job = run(*sbatch, "--require=emulator", cwd=tmp_path, env=env).stdout.strip()
    assert json.loads((tmp_path / "test-report" / job / "report.json").read_text())["passed"] == 1
    assert "miopen-" in json.loads((tmp_path / "seen" / job).read_text())["MIOPEN_USER_DB_PATH"]
