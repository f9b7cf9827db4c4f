"""CUDA programs give, through the layer and in the emulator, what they gave on an NVIDIA GPU."""

import pytest

from gfxforge import matrix

from . import rows

DEFAULT_CARD = "gfx942"


def builds():
    cards = [name for name, architecture in matrix.load().architectures.items() if architecture.emulated]
    for program in rows.programs():
        for card in cards:
            for level in ("-O3", "-O0") if "-O0" in program.marks else ("-O3",):
                marks = [pytest.mark.full] if card != DEFAULT_CARD or "full" in program.marks else []
                yield pytest.param(program, card, level, id=f"{program.name}-{card}{level}", marks=marks)


@pytest.mark.parametrize(("program", "card", "level"), list(builds()))
def test_a_program_gives_nvidias_results(printed, program, card, level):
    facts, recorded = rows.read(program.results)
    assert facts["sha256"] == program.sha256, "The program has changed: run record.py on an NVIDIA GPU."
    assert recorded
    transcript = printed(program.name, card, level)
    if report := rows.compare(transcript.read_text(), recorded, program.name):
        pytest.fail(
            "\n".join([f"{len(report)} of {len(recorded)} rows differ in {transcript}:", *report]), pytrace=False
        )


@pytest.mark.parametrize(
    ("name", "on_host"),
    [
        ("integer_intrinsics", "on_host"),
        ("half", "narrow_on_host"),
        *(pytest.param(name, "narrow_on_host", marks=pytest.mark.full) for name in ("bfloat16", "fp8")),
    ],
)
def test_the_device_gives_what_nvidias_functions_give_on_the_host(printed, name, on_host):
    _, recorded = rows.read(rows.RESULTS / f"{on_host}.txt")
    ours = rows.parse(printed(name).read_text())
    shared = ours.keys() & recorded.keys()
    assert len(shared) > 70
    assert [row for row in shared if rows.differences(row, ours[row], recorded[row])] == []


def kept(output):
    return {name: rows.shorten(name, cases) for name, cases in rows.parse(output).items()}


def test_checksums_name_the_case_that_differs():
    output = "".join(f"square: {number} -> {number**2}\n" for number in range(1000))
    assert rows.compare(output, kept(output)) == []
    assert rows.compare(output.replace("-> 251001", "-> 7"), kept(output)) == ["square: 501 -> 7 (suspect)"]
    assert rows.compare("", kept(output)) == ["square: printed by one side only"]
    assert "operands" in rows.compare(output.replace(": 501 ", ": 0 "), kept(output))[0]


def test_a_rule_leaves_out_its_own_cases_alone():
    output = "kind(__powf(a, b)): 7f7fffff 3f800000 -> 00\nkind(__powf(a, b)): 7f7fffff 0 -> 01\n"
    recorded = {name: rows.shorten(name, cases) for name, cases in rows.comparable(output, "approximate").items()}
    assert rows.compare(output.replace("-> 00", "-> 10"), recorded, "approximate") == []
    assert rows.compare(output.replace("-> 01", "-> 10"), recorded, "approximate") != []
    assert rows.compare(output, recorded, "half") != []


@pytest.mark.parametrize(
    ("tolerance", "ours", "theirs", "agree"),
    [
        ("f32,2ulp", "3f800001", "3f7fffff", True),
        ("f32,2ulp", "3f800002", "3f7fffff", False),
        ("f32,2ulp", "7fc00000", "7fffffff", True),
        ("f32,2ulp", "7f800000", "7f800001", False),
        ("f32,2ulp", "80000000", "00000000", False),
        ("f16,0ulp,1e-3abs", "3c010001", "3c008001", True),
        ("bf16,1ulp", "3f823f80", "3f803f80", False),
    ],
)
def test_a_tolerance_is_held(tolerance, ours, theirs, agree):
    assert (not rows.compare(f"f ~{tolerance}: 1 -> {ours}", kept(f"f ~{tolerance}: 1 -> {theirs}"))) == agree
