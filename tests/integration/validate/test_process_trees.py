"""A fault anywhere in a tree of processes fails the run, whatever becomes of that process's status."""

import json
import random
import shlex
import sys

import pytest

from support.commands import gfxforge, run
from support.environments import by_name, make_environment, make_suite, run_suites

PROGRAM = r"""
#include <csignal>
#include <hip/hip_runtime.h>
#include <string>
#include <unistd.h>
__global__ void fill(int *out) { out[threadIdx.x] = 1; }
__global__ void count(int *out) { if (!threadIdx.x) *out += 1; }
__global__ void trap() { __builtin_trap(); }
int main(int, char **words) {
    std::string deed = words[1], ending = words[2];
    int *memory;
    if (hipMalloc(&memory, 8 * sizeof(int)) || hipMemset(memory, 0, deed == "bad-copy" ? 99 : 32) == hipErrorNoDevice)
        return 9;
    if (deed != "nothing")
        fill<<<1, deed == "bad-access" ? 64 : 8>>>(memory);
    if (deed == "bad-launch")
        fill<<<1, 2048>>>(memory);
    if (deed == "trap")
        trap<<<1, 1>>>();
    if (deed == "global-race")
        count<<<2, 64>>>(memory);
    if (hipGraph_t graph; deed == "unsupported")
        (void)hipGraphDebugDotPrint(graph = nullptr, "", 0);
    if (ending == "_exit")
        _exit(0);
    if (ending == "killed")
        raise(SIGKILL);
}
"""
FAULTS = ("bad-access", "bad-copy", "bad-launch", "trap")
SPAWN = "import subprocess, sys; subprocess.run(sys.argv[1:])"
# Each runs the script {} in a child, and loses its status.
PARENTS = (
    "sh -c {}; true",
    "sh -c {} 2>&1 | cat >/dev/null",
    "sh -c {} 2>/dev/null & wait",
    "setsid --wait sh -c {} || true",
    f"{shlex.join([sys.executable, '-Sc', SPAWN])} sh -c {{}}",
)
ORPHANING = "(sleep 0.3; sh -c {}) >/dev/null 2>&1 &"
# A child with none of the run's variables but those by which it finds the card.
FORGETTING = 'env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" GFXFORGE_EMULATOR_GFX=gfx942 sh -c {}; true'


@pytest.fixture(scope="module")
def program(toolkit_prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    (folder / "deed.hip").write_text(PROGRAM)
    run(toolkit_prefix / "bin/hipcc", "--offload-arch=gfx942", "-O1", "deed.hip", "-o", "deed", cwd=folder)
    return folder / "deed"


@pytest.fixture
def emulate(toolkit_prefix, tmp_path):
    def run_script(script, *options, status):
        where = ["--gfx", "gfx942", "--prefix", toolkit_prefix]
        return gfxforge("emulate", *where, *options, "--", "sh", "-c", script, status=status, cwd=tmp_path).stderr

    return run_script


def tree(seed, program, deed, parents):
    """A script in which one process, some generations down and between healthy ones, does `deed`."""
    chance = random.Random(seed)
    script = f"{program} {deed} {chance.choice(['return', '_exit', 'killed'])}"
    for parent in chance.choices(parents, k=chance.randint(1, 3)):
        script = f"{program} healthy return\n{parent.format(shlex.quote(script))}"
    return script


@pytest.mark.parametrize("seed", range(4))
def test_under_emulate(seed, emulate, program):
    parents, fault = [*PARENTS, *[FORGETTING if seed % 2 else ORPHANING] * 3], FAULTS[seed % len(FAULTS)]
    assert f"error [{fault}]" in emulate(tree(seed, program, fault, parents), status=1)
    assert "error" not in emulate(tree(seed, program, "healthy", parents), status=0)


def test_under_test_the_fault_is_its_own_tests(program, toolkit_prefix, tmp_path):
    deeds = {f"test_{seed}": random.Random(seed).choice([*FAULTS, "healthy", "healthy"]) for seed in range(24)}
    scripts = {name: tree(name, program, deed, [*PARENTS, FORGETTING]) for name, deed in deeds.items()}
    source = "\n".join(f"def {name}(): os.system({script!r})" for name, script in scripts.items())
    known = f"@pytest.mark.xfail(reason='upstream')\ndef test_known(): assert not os.system('{program} trap return')"
    late = f"def test_late(): os.system({ORPHANING.replace('0.3', '2').format(repr(f'{program} bad-copy _exit'))!r})"
    prefix = make_suite(make_environment(tmp_path / "env"), test_it=f"import os, pytest\n{source}\n{known}\n{late}")
    card = {"GFXFORGE_EMULATOR_GFX": "gfx942", "LD_LIBRARY_PATH": toolkit_prefix / "lib/gfx-emulator"}
    cases = by_name(run_suites(prefix, tmp_path, status=1, env=card))
    for name, deed in deeds.items():
        assert cases[name]["message"].startswith(f"gfxforge emulator: {deed}: ") == (deed != "healthy")
        assert cases[name]["outcome"] == ("passed" if deed == "healthy" else "failed")
    assert cases["test_known"]["outcome"] == "xfailed"
    assert "bad-copy" in cases["(outside any test)"]["message"]


def test_a_race_in_a_child_is_in_both_reports(emulate, program, tmp_path):
    script = FORGETTING.format(repr(f"{program} global-race _exit"))
    assert "sanitizer: 1 finding (1 global-race)" in emulate(script, "--sanitize", "--output", "out", status=1)
    assert json.loads((tmp_path / "out/report.json").read_text())["ok"] is False
    assert '<failure type="global-race"' in (tmp_path / "out/junit.xml").read_text()


def test_a_sanitizer_that_watched_no_kernel_validates_nothing(emulate, program, tmp_path):
    said = emulate(f"{program} nothing return", "--sanitize", "--output", "out", status=3)
    assert "[nothing-watched]" in said and "no findings" not in said
    assert "nothing-watched" in (tmp_path / "out/junit.xml").read_text()
    assert "sanitizer: no findings" in emulate(f"{program} healthy return", "--sanitize", "--output", "out", status=0)


def test_what_the_emulator_lacks_in_a_child_is_not_the_programs_fault(emulate, program):
    assert "[beyond-emulator]: hipGraphDebugDotPrint" in emulate(f"{program} unsupported _exit", status=3)


def test_a_fault_that_is_said_to_be_expected_fails_nothing(emulate, program):
    emulate(f"GFXFORGE_EMULATOR_FAULT_STATUS=0 {program} bad-access return", status=0)


def test_a_report_that_is_not_ours_is_kept(emulate, program, tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuites/>")
    script, options = f"{program} healthy return", ["--sanitize", "--output", "."]
    assert "--force" in emulate(script, *options, status=2)
    assert (tmp_path / "junit.xml").read_text() == "<testsuites/>"
    emulate(script, *options, "--force", status=0)
    emulate(script, *options, status=0)
