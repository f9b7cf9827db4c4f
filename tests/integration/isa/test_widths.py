"""The comparison of two widths, on faults of each kind and on healthy kernels whose memory differs."""

import re
from pathlib import Path

import pytest

from gfxforge.extensions import widths
from gfxforge.validate.sanitizer import Suppression
from support.cards import CDNA, cards

SOURCE = Path(__file__).parent / "programs/widths.hip"
CASES = dict(re.findall(r'^CASE\((\w+), "(.*?)"', SOURCE.read_text(), re.MULTILINE))
LINES = SOURCE.read_text().splitlines()
PAIRS = cards([("gfx942", "gfx1100")], [("gfx90a", "gfx1201"), ("gfx908", "gfx1151"), ("gfx950", "gfx1250")])
OTHER_KINDS = ("differs", "", "note", "where they have a scope")
FLAGS = ("-O3", "-gline-tables-only", "-w", "-ffp-contract=fast")


@pytest.fixture
def compared(emulate, tmp_path):
    def compare(case, form, wide="gfx942", narrow="gfx1100", suppressions=()):
        runs = [widths.Run(gfx, 64 if gfx in CDNA else 32, tmp_path / gfx) for gfx in (wide, narrow)]
        for run in runs:
            run.start()
            settings = {"sanitize": 1, "seed": 1, "timeout": 10, "launches": run.folder, "findings": tmp_path}
            emulate("widths", case, form, gfx=run.gfx, flags=FLAGS, **settings)
        return widths.compare(*runs, suppressions)

    return compare


@pytest.mark.parametrize(("wide", "narrow"), PAIRS)
@pytest.mark.parametrize("case", [case for case, kind in CASES.items() if kind in ("differs", "")])
def test_a_healthy_kernel_is_compared_and_agrees(compared, case, wide, narrow):
    comparison = compared(case, "healthy", wide, narrow)
    assert [finding.text() for finding in comparison.findings] == []
    assert comparison.launches


@pytest.mark.parametrize(("wide", "narrow"), PAIRS)
@pytest.mark.parametrize("case", [case for case, kind in CASES.items() if kind == "differs"])
def test_a_fault_is_found_at_its_line(compared, case, wide, narrow):
    (finding,) = compared(case, "faulty", wide, narrow).findings
    assert finding.fails and "<true" in finding.kernel
    assert LINES[finding.line - 1].endswith("// here")


@pytest.mark.full
def test_any_of_several_atomic_stores_may_be_the_last(compared):
    comparison = compared("atomic_stores_to_one_place", "healthy", narrow="gfx1201")
    assert (comparison.launches, comparison.findings) == (1, [])


def test_what_follows_from_the_numbers_of_threads_is_a_note(compared):
    (finding,) = compared("numbers_of_threads", "healthy").findings
    assert finding.note
    assert "launched as 1x1x1 workgroups of 128x1x1 on gfx942, and as 1x1x1 workgroups of 64x1x1" in finding.text()


@pytest.mark.parametrize(("wide", "narrow"), PAIRS)
@pytest.mark.parametrize("case", [case for case, kind in CASES.items() if kind not in OTHER_KINDS])
def test_a_launch_that_cannot_be_compared_has_its_reason(compared, case, wide, narrow):
    comparison = compared(case, "healthy", wide, narrow)
    (reason,) = comparison.not_compared.values()
    assert reason.startswith(CASES[case])
    assert (comparison.launches, comparison.findings) == (0, [])


@pytest.mark.parametrize(
    ("case", "words"),
    [
        # The lower halves of the waves of 1, 2... 256; and all of them.
        ("sum_of_integers", "offset 0 of argument 2 gets 14400 on gfx942 (64 lanes) and 32896 on gfx1100 (32 lanes)"),
        ("lane_that_one_card_lacks", "gets 64 on gfx942 (64 lanes) and nothing on gfx1100"),
        ("structure_partly_set", "offset 0 of argument 2 gets"),
        ("padding_among_arguments", "offset 0 of the pointer at byte 8 of argument 2 gets"),
        ("table_of_pointers_and_a_variable", "offset 0 of in_variable gets 14400"),
    ],
)
def test_a_message_has_both_values(compared, case, words):
    assert words in compared(case, "faulty").findings[0].message


def test_a_difference_can_be_suppressed(compared):
    known = Suppression(kernel="broadcast", kind="width-difference", reason="by design")
    comparison = compared("shuffle_with_no_width", "faulty", suppressions=[known])
    assert [finding.suppressed for finding in comparison.findings] == ["by design"]
    assert not comparison.fails
