"""The GitHub workflows."""

import re
import shlex
import tomllib

import pytest

from gfxforge.core.documents import read_yaml
from support.commands import ROOT, gfxforge, run

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))


def test_actionlint_accepts_them():
    assert {"ci.yml", "instinct.yml"} <= {workflow.name for workflow in WORKFLOWS}
    run("actionlint", *WORKFLOWS, cwd=ROOT)


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda workflow: workflow.name)
def test_their_tasks_and_options_exist(workflow):
    tasks = tomllib.loads((ROOT / "pixi.toml").read_text())["tasks"]
    jobs = read_yaml(workflow)["jobs"].values()
    steps = [step for job in jobs for step in job["steps"] if step.get("run", "").startswith("scripts/pixi run ")]
    in_matrix = [task for job in jobs for task in job.get("strategy", {}).get("matrix", {}).get("task", ())]
    assert steps
    for step in steps:
        words = shlex.split(step["run"].removeprefix("scripts/pixi run "))
        if words[0] == "gfxforge":
            known = re.findall(r"--[a-z-]+", gfxforge(words[1], "--help", env={"COLUMNS": 200, "TERM": "dumb"}).stdout)
            assert {word for word in words if word.startswith("--")} <= set(known)
        else:
            assert set(in_matrix if "matrix.task" in words else words[:1]) <= set(tasks)


def test_the_weekly_job_builds_cold_and_runs_the_seeded_faults():
    weekly = read_yaml(ROOT / ".github/workflows/ci.yml")["jobs"]["weekly"]
    assert not [step for step in weekly["steps"] if "cache" in step.get("uses", "")]
    assert {"test-all", "faults"} <= set(weekly["strategy"]["matrix"]["task"])
