"""What the action's inputs become."""

import pytest

from gfxforge.cli.action import commands
from gfxforge.core.documents import read_yaml
from gfxforge.core.errors import InputError
from gfxforge.extensions.unittest_arguments import for_pytest
from support.commands import ROOT
from support.sites import write_files

ACTION = read_yaml(ROOT / "action.yml")
DEFAULTS = {name: described["default"] for name, described in ACTION["inputs"].items()}


def test_no_input_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_a_checks_inputs_stay_text(tmp_path):
    inputs = {"project": "my $(dir)", "tests": "tests -k 'a or `b`'", "runner": "unittest", "channel": "https://c/x"}
    ((*ours, first, second, third),) = commands(DEFAULTS | inputs, tmp_path)
    assert (first, second, third) == ("tests", "-k", "a or `b`")
    assert ours[:2] == ["check", "my $(dir)"] and ours[-3:] == ["--channel=https://c/x", "--unittest", "--"]


def test_a_lock_is_installed_frozen_for_each_card(tmp_path):
    given = list(commands(DEFAULTS | {"run": "python a.py", "env": "mine", "gfx": "MI300X, gfx90a"}, tmp_path))
    assert [words[:2] for words in given] == [
        *(["install", "--frozen"], ["emulate", "--gfx=gfx942"]),
        *(["install", "--frozen"], ["emulate", "--gfx=gfx90a"]),
    ]


@pytest.mark.parametrize("inputs", [{"runner": "nose"}, {"tests": "'open"}, {"run": "true"}])
def test_bad_inputs_are_refused(tmp_path, monkeypatch, inputs):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"input|0 envs"):
        list(commands(DEFAULTS | inputs, tmp_path))


@pytest.mark.parametrize(
    ("words", "pattern", "rest"),
    [
        ([], "test*.py", ["."]),
        (["discover", "-v", "-s", "tests", "-p", "*_case.py"], "*_case.py", ["tests"]),
        (["discover", "tests", "*_case.py"], "*_case.py", ["tests"]),
        (["tests.a.Sums.test_one", "tests/a.py"], "test*.py", ["tests/a.py::Sums::test_one", "tests/a.py"]),
        (["-f", "-k", "*sum*", "-k", "max"], "test*.py", ["-k", "(sum) or (max)", "-x", "."]),
    ],
)
def test_unittests_arguments_become_pytests(tmp_path, words, pattern, rest):
    write_files(tmp_path, {"tests/a.py": ""})
    given = for_pytest(words, tmp_path)
    assert (given[1], given[10:]) == (f"python_files={pattern}", rest)
