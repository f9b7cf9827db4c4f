"""The conformance run's driver, on a script that answers as GoogleTest does."""

import dataclasses
import runpy
import sys

import pytest

from support.commands import ROOT

PROGRAM = r"""
import os, sys
names = "a_passes b_fails c_faults d_crashes e_spins f_skips g_passes DISABLED_h".split()
if sys.argv[1] == "--gtest_list_tests":
    sys.exit(print("Suite/0.  # TypeParam = int", *(f"  {name}" for name in names), sep="\n"))
chosen = open(sys.argv[1].partition("=")[2]).readline().strip().partition("=")[2].split(":")
for test in filter(chosen.__contains__, (f"Suite/0.{name}" for name in names)):
    print("[ RUN      ]", test)
    if "crashes" in test:
        os._exit(9)
    while "spins" in test:
        pass
    if "faults" in test:
        print("gfxforge emulator: bad-access: ignored by the test", file=sys.stderr)
    mark = "  FAILED  " if "fails" in test else "  SKIPPED " if "skips" in test else "       OK "
    print(f"[{mark}] {test}, where TypeParam = int (0 ms)")
"""


@pytest.fixture
def conformance(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/conformance")
    return runpy.run_path(str(ROOT / "tests/conformance/__main__.py"))


@pytest.fixture
def program(conformance):
    framework = conformance["frameworks"].GoogleTest()
    return conformance["programs"].Program([sys.executable, "-Iuc", PROGRAM], {}, framework)


def test_each_test_gets_its_own_outcome_and_is_run_once(conformance, program, tmp_path):
    journal, tests = tmp_path / "journal", program.tests("")
    conformance["resume"](program, tests[:2], 0.2, journal)
    journal.write_text(journal.read_text() + '{"test": "cut sh')
    outcomes = [result.outcome for result in conformance["resume"](program, tests, 0.2, journal)]
    assert outcomes == ["passed", "failed", "fault", "crashed", "slow", "skipped", "passed"]
    assert len(journal.read_text().splitlines()) == len(tests)


def test_one_that_means_to_fault_is_its_own_judge(program):
    (result,) = dataclasses.replace(program, provokes_faults="c_faults").run(["Suite/0.c_faults"], 1)
    assert result.outcome == "passed"


def test_a_test_that_never_starts_is_an_error(conformance, program):
    with pytest.raises(conformance["GfxforgeError"], match="started no test"):
        list(program.run(["Suite/0.absent"], 1))


def test_the_draw_depends_on_the_seed_alone(conformance):
    sample, names = conformance["sample"], [str(number) for number in range(100)]
    assert sample.draw(names, 5, 1) == sample.draw(names[::-1], 9, 1)[:5] != sample.draw(names, 5, 2)
    assert len(sample.load().libraries) == 10
