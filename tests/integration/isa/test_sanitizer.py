"""The sanitizer on faulty kernels whose results nobody checks, on their healthy twins, and on correct idioms."""

import json
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gfxforge.validate import sanitizer
from support.cards import EMULATED, cards
from support.commands import gfxforge

FAULTS = Path(__file__).with_name("faults")
CASES = dict(
    pair for file in sorted(FAULTS.glob("*.h")) for pair in re.findall(r'^CASE\((\w+), "(.*?)"', file.read_text(), re.M)
)
LINES = ("-gline-tables-only", "-w")
CARDS = cards(["gfx942"])


@pytest.fixture
def findings(emulate, tmp_path):
    def of_program(name, *arguments, **settings):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        done = emulate(name, *arguments, flags=("-O3", *LINES), sanitize=1, findings=folder, status=None, **settings)
        found = sanitizer.Recording(folder, True).findings()
        assert done.returncode == any(finding.fault for finding in found), done.stderr
        assert "FAIL" not in done.stdout
        return found

    return of_program


def is_marked(frame):
    return Path(frame.file).read_text().splitlines()[frame.line - 1].endswith("// here")


def test_there_are_at_least_thirty_cases_of_every_kind():
    assert len(CASES) >= 30
    elsewhere = {"same-value-race", "width-difference"}
    elsewhere |= {"host-race", "inactive-lane", "missing-wait", "array-overrun"}  # in test_hazards.py
    assert set(CASES.values()) == set(sanitizer.findings.FIXES) - elsewhere | {"bad-access"}


@pytest.mark.parametrize("gfx", CARDS)
@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_found_at_its_lines_under_any_schedule_and_its_twin_is_quiet(findings, case, gfx):
    for seed in ("", 1, 2):
        settings = {"gfx": gfx, "seed": seed}
        assert findings(FAULTS / "faults.cu", case, "healthy", **settings) == []
        found = [
            finding
            for finding in findings(FAULTS / "faults.cu", case, "faulty", **settings)
            if finding.kind == CASES[case]
        ]
        assert found, seed
        frames = [[place.own_frame for place in finding.places if place.kernel] for finding in found]
        if (case, gfx) == ("flag_set_before_the_data", "gfx1250"):
            # LLVM puts its store in one clause with the atomic before it, and gives a clause one line.
            frames = [of_finding[:1] for of_finding in frames]
        assert any(all(map(is_marked, of_finding)) for of_finding in frames), found[0].text()


def test_without_a_folder_findings_are_printed_once_and_fail_the_process(emulate):
    def run(form, status, **settings):
        return emulate(
            FAULTS / "faults.cu", "read_without_barrier", form, flags=("-O3", *LINES), status=status, **settings
        ).stderr

    expected = r"""gfxforge sanitizer: lds-race: two waves access offset \d+ of the LDS .*, and no barrier orders them
  write of 4 bytes by workgroup \(0, 0, 0\), wave 2
    in kernel void reverse<true>\(int const\*, int\*\)
    at /.*/lds.h:8, in reverse<true>
  read of 4 bytes by workgroup \(0, 0, 0\), wave 1
    in kernel void reverse<true>\(int const\*, int\*\)
    at /.*/lds.h:11, in reverse<true>
gfxforge sanitizer: 1 error, 0 notes
  16 x lds-race at /.*/lds.h:8
"""
    assert re.fullmatch(expected, run("faulty", 1, sanitize=1))
    assert run("healthy", 0, sanitize=1) == run("faulty", 0) == run("faulty", 0, sanitize=0) == ""
    assert "set it to 0 or 1" in run("healthy", 2, sanitize="yes")
    assert "cannot write /nowhere/" in run("faulty", 2, sanitize=1, findings="/nowhere")


def test_a_fault_has_its_line_and_its_allocation_without_the_sanitizer(emulate):
    error = emulate(FAULTS / "faults.cu", "use_after_free", "faulty", flags=("-O3", *LINES), status=1).stderr
    assert re.search(r"offset \d+ of an allocation of 4096 bytes that has been freed", error)
    assert re.search(r"\n  at /.*/unwritten.h:\d+, in bounded<false>\n", error)


def test_inlined_callers_are_named_and_the_users_line_leads(findings):
    (finding,) = findings(FAULTS / "faults.cu", "memset_counts_elements", "faulty")
    innermost, *_, outermost = finding.places[0].frames
    assert (innermost.library, innermost.function) == (True, "atomicAdd")
    assert (Path(finding.file).name, finding.line, outermost.function) == ("unwritten.h", outermost.line, "histogram")


def test_a_missing_fence_is_called_that(findings):
    assert "no __threadfence()" in findings(FAULTS / "faults.cu", "last_block_without_fence", "faulty")[0].message


@pytest.mark.parametrize("gfx", CARDS)
@pytest.mark.parametrize("seed", ["", 1])
def test_correct_idioms_are_quiet_and_writers_of_one_value_are_a_note(findings, gfx, seed):
    found = findings("idioms", gfx=gfx, seed=seed)
    assert [(finding.kind, finding.note, finding.kernel.partition("(")[0]) for finding in found] == [
        ("same-value-race", True, "any_in_lds"),
        ("same-value-race", True, "any_in_global"),
    ]


@pytest.mark.parametrize(
    ("program", "gfx"),
    cards(
        [("waves", "gfx942"), ("waves", "gfx1201")],
        [(program, gfx) for program in ("waves", "primitives") for gfx in EMULATED],
    ),
)
def test_rocprim_and_our_own_programs_have_no_errors(emulate, program, gfx):
    done = emulate(program, 1, 333, 70_001, gfx=gfx, sanitize=1)
    assert "FAIL" not in done.stdout and "ok " in done.stdout


def test_a_kernel_reaches_the_hosts_memory_with_xnack_alone(emulate, monkeypatch):
    def run(pointer, card, variable, status):
        monkeypatch.setenv("HSA_XNACK", variable)
        return emulate("strictness", *pointer, gfx=card, target="gfx942", status=status).stderr

    host = ("use_pointer", 0, "host")
    assert run(host, "gfx942:xnack+", "1", 0) == ""
    for card, variable in [("gfx942:xnack+", "0"), ("gfx942", "")]:
        assert "xnack+, under HSA_XNACK=1" in run(host, card, variable, 1)
    assert "outside an allocation of 4000 bytes" in run(("write_at", 1000), "gfx942:xnack+", "1", 1)


@pytest.mark.parametrize("gfx", cards(["gfx942"], ["gfx908", "gfx1100"]))
def test_partial_workgroups_a_tall_grid_and_a_forked_child(emulate, gfx):
    done = emulate("launches", gfx=gfx)
    assert done.stdout.splitlines() == [
        "ok a grid in lanes that ends in partial workgroups",
        "ok 70,000 workgroups along y",
        "ok a forked child cannot launch",
    ]
    assert "forked after its parent had used the GPU" in done.stderr


@pytest.mark.full
def test_a_grid_too_tall_for_the_cards_workgroup_ids_is_refused(emulate):
    assert "this card's limit of 65536" in emulate("launches", gfx="gfx1201", status=None).stderr


def test_emulate_fails_on_a_finding_unless_it_is_suppressed(compiled, toolkit_prefix, tmp_path):
    program = compiled(FAULTS / "faults.cu", "gfx942", ("-O3", *LINES))

    def run(form, *options, status):
        command = ["emulate", "--gfx", "gfx942", "--prefix", toolkit_prefix, *options]
        return gfxforge(*command, "--", program, "scan_in_place", form, cwd=tmp_path, status=status).stderr

    assert run("healthy", "--sanitize", status=0) == "sanitizer: no findings\n"
    error = run("faulty", "--sanitize", "--output", "out", status=1)
    assert error.count("error [lds-race]") == 1 and error.endswith("sanitizer: 1 finding (1 lds-race)\n")
    (finding,) = json.loads((tmp_path / "out/report.json").read_text())["kernel_findings"]
    assert (Path(finding["file"]).name, len(finding["places"])) == ("lds.h", 2)
    assert ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite").get("failures") == "1"
    (tmp_path / "gfxforge-suppressions.yaml").write_text("version: 1\nsuppressions: [{kernel: scan, reason: Known.}]")
    assert run("faulty", "--sanitize", status=0) == "sanitizer: no findings, 1 suppressed\n"
    assert "--output goes with --sanitize" in run("faulty", "--output", "out", status=2)
