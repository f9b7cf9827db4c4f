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
    steps = [step for job in read_yaml(workflow)["jobs"].values() for step in job["steps"] if "run" in step]
    assert steps
    for step in steps:
        words = shlex.split(step["run"].removeprefix("scripts/pixi run "))
        if words[0] == "gfxforge":
            known = re.findall(r"--[a-z-]+", gfxforge(words[1], "--help", env={"COLUMNS": 200, "TERM": "dumb"}).stdout)
            assert {word for word in words if word.startswith("--")} <= set(known)
        else:
            assert set(re.findall(r"'(test[\w-]*)'", step["run"]) or words) <= set(tasks)
