"""The sanitizer on faults within one wave, against the host and in assembly, and on their healthy twins."""

import json
import re
import tempfile
from pathlib import Path

import pytest

from support.cards import cards

SOURCE = Path(__file__).parent / "programs/hazards.hip"
CASES = dict(re.findall(r'^CASE\((\w+), "(.*?)"', SOURCE.read_text(), re.MULTILINE))
MARKED = {number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("// here")}
CARDS = cards(["gfx942"], ["gfx1100", "gfx1201"])


@pytest.fixture
def findings(emulate, tmp_path):
    def of_case(case, form, gfx="gfx942"):
        folder, flags = Path(tempfile.mkdtemp(dir=tmp_path)), ("-O3", "-gline-tables-only", "-w")
        done = emulate("hazards", case, form, gfx=gfx, flags=flags, sanitize=1, findings=folder, status=None)
        records = [json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]
        assert done.returncode == any(record["severity"] == "fault" for record in records), done.stderr
        return [record for record in records if record["severity"] != "note"]

    return of_case


def own_lines(finding):
    frames = [
        min(place["frames"], key=lambda frame: frame["library"]) for place in finding["places"] if place["frames"]
    ]
    return {frame["line"] for frame in frames}


@pytest.mark.parametrize("gfx", CARDS)
@pytest.mark.parametrize("case", CASES)
def test_a_healthy_program_is_quiet(findings, case, gfx):
    assert findings(case, "healthy", gfx) == []


@pytest.mark.parametrize("gfx", CARDS)
@pytest.mark.parametrize("case", [case for case, kind in CASES.items() if kind])
def test_a_fault_is_found_at_its_lines(findings, case, gfx):
    found = findings(case, "faulty", gfx)
    assert {finding["kind"] for finding in found} == {CASES[case]}
    assert any(own_lines(finding) <= MARKED for finding in found), found[0]["text"]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("signed_offset_wraps", "offset -2013265920 from an allocation of 2415919104 bytes: the offset seems to have"),
        ("unsigned_index_wraps", "offset 17179869180 from an allocation of 4096 bytes: the offset seems to have"),
        ("stale_pointer_to_256_megabytes", "offset 0 of an allocation of 268435456 bytes that has been freed"),
        ("lanes_count_in_one_bin", "lanes 0 and 4 of one wave read and then write offset 0"),
        ("host_reads_managed_memory", "the host accesses offset 4116 of an allocation of 12288 bytes"),
        ("read_of_the_next_shared_array", "`first` and `second` are both accessed around offset 256 of the LDS"),
        ("write_past_a_device_array", "offset 256 is outside the 256 bytes of `high`"),
    ],
)
def test_a_message_says_what_happened(findings, case, words):
    assert words in findings(case, "faulty")[0]["message"]


def test_a_missing_wait_has_the_lines_of_the_use_and_the_load(findings):
    (finding,) = findings("wait_leaves_one_load", "faulty")
    assert len(own_lines(finding)) == 2
    assert finding["places"][1]["action"].split()[0] == "global_load_dword"
