"""Reading the emulator's findings, suppressing them and publishing them."""

import json

import pytest

from gfxforge.core.errors import InputError, NotValidatedError
from gfxforge.validate import sanitizer
from gfxforge.validate.report import Case, Report

KERNEL = "void ops::(anonymous namespace)::blur<float, 3>(float const*, float*)"
HEADER = {"file": "/p/rocm/include/hip/atomic.h", "line": 90, "function": "atomicAdd", "library": True}


def record(site="a", kind="lds-race", severity="error", count=1, line=12, **changes):
    frames = [HEADER, {"file": "/build/copy/csrc/blur.cu", "line": line, "function": "blur", "library": False}]
    place = {"action": "write of 4 bytes", "kernel": KERNEL, "actor": "wave 1", "frames": frames}
    texts = {"message": "two waves", "text": "two waves\n  100% of them", "test": "test_blur.py::test_it"}
    return (
        {"version": 1, "site": site, "kind": kind, "severity": severity, "count": count, "places": [place]}
        | texts
        | changes
    )


@pytest.fixture
def read(tmp_path):
    def write_and_read(*records, suppressions="", tail=""):
        for number, written in enumerate(records):
            (tmp_path / f"host-{number}.jsonl").write_text(f"{json.dumps(written)}\n{tail}")
        (tmp_path / "gfxforge-suppressions.yaml").write_text(f"\ufeffversion: 1\r\nsuppressions:\r\n{suppressions}")
        return sanitizer.Recording(tmp_path, True).findings(sanitizer.suppressions(None, tmp_path))

    return write_and_read


def test_a_site_is_one_finding_over_all_processes_even_killed_ones(read):
    found = read(record("n", "same-value-race", "note"), record(count=2), record(count=3), tail='{"version": 1, "si')
    assert [(finding.kind, finding.count, finding.fails) for finding in found] == [
        ("lds-race", 5, True),
        ("same-value-race", 1, False),
    ]
    assert (found[0].file, found[0].line, found[0].kernel) == ("/build/copy/csrc/blur.cu", 12, KERNEL)
    assert sanitizer.summary(found) == "sanitizer: 1 finding (1 lds-race), 1 note"
    assert [finding.as_finding().severity for finding in found] == ["error", "note"]


def test_a_newer_format_is_not_taken_for_a_clean_run(read):
    with pytest.raises(NotValidatedError, match="newer format"):
        read(record(version=2))


@pytest.mark.parametrize(
    ("entry", "covered"),
    [
        ("kernel: blur", True),
        ("kernel: 'ops::*'", True),
        (f"kernel: '{KERNEL}'", True),
        ("kernel: lur", False),
        ("file: blur.cu", True),
        ("file: ./csrc/blur.cu, line: 12", True),
        ("file: blur.cu, line: 13", False),
        ("file: lur.cu", False),
        ("kernel: blur, kind: lds-race", True),
        ("kernel: blur, kind: global-race", False),
        ("kernel: sharpen, file: blur.cu", False),
    ],
)
def test_a_suppression_covers_what_it_names_but_never_a_fault(read, entry, covered):
    found = read(record(), record("f", "bad-access", "fault"), suppressions=f"- {{{entry}, reason: Known.}}")
    assert {finding.kind: finding.suppressed for finding in found} == {
        "lds-race": "Known." if covered else None,
        "bad-access": None,
    }


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{kernel: blur}", "reason"),
        ("{kernel: blur, reason: ' '}", "reason"),
        ("{reason: Known.}", "must name a kernel or a file"),
        ("{kernel: blur, line: 3, reason: Known.}", "a line needs its file"),
        ("{kernel: blur, kind: race, reason: Known.}", "one of lds-race"),
        ("{kernal: blur, reason: Known.}", "kernal"),
    ],
)
def test_a_bad_suppression_is_refused(read, entry, cause):
    with pytest.raises(InputError, match=cause):
        read(suppressions=f"- {entry}")


def test_only_a_named_file_has_to_exist(tmp_path):
    assert sanitizer.suppressions(None, tmp_path) == []
    with pytest.raises(InputError, match="cannot read"):
        sanitizer.suppressions(tmp_path / "absent.yaml", tmp_path)


def test_annotations_point_into_the_repository(read, tmp_path, monkeypatch):
    found = read(record(), record("b", line=40), suppressions="- {file: blur.cu, line: 40, reason: Known.}")
    project = tmp_path / "a,b"
    (project / "csrc").mkdir(parents=True)
    (project / "csrc/blur.cu").touch()
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    assert sanitizer.annotations(found, project) == []
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert sanitizer.annotations(found, project) == [
        "::error file=a%2Cb/csrc/blur.cu,line=12,title=lds-race::"
        "two waves%0A  100%25 of them%0A  once, first in test_blur.py::test_it"
    ]
    assert sanitizer.annotations(found, tmp_path / "elsewhere")[0].startswith("::error title=lds-race::")


def test_junit_has_a_failure_for_each_finding_that_is_not_suppressed(read):
    found = read(record(), record("b", line=40), suppressions="- {file: blur.cu, line: 40, reason: Known.}")
    assert [sanitizer.junit_suite(found).get(key) for key in ("failures", "skipped")] == ["1", "1"]


def test_faults_are_taken_in_turn_and_excused_only_if_each_one_is(tmp_path):
    def append(site, **changes):
        with (tmp_path / "host-1.jsonl").open("a") as file:
            file.write(json.dumps(record(site, "bad-access", "fault", message=site, **changes)) + "\n")
        return {"host-1.jsonl": (tmp_path / "host-1.jsonl").stat().st_size}

    recording = sanitizer.Recording(tmp_path, False)
    append("once")
    first = append("twice")
    append("provoked", expected=True)
    append("twice")
    assert recording.take_faults(first, "Known.") == []
    assert [fault.message for fault in recording.take_faults()] == ["twice"]
    assert recording.take_faults() == []
    assert {found.message: found.fails for found in recording.findings()} == {
        "once": False,
        "twice": True,
        "provoked": False,
    }


def test_a_finding_fails_a_report_whose_tests_pass_and_is_read_back(read):
    passed = Report(prefix="p", host="h", started="now", tests=[Case(suite="s", name="n", outcome="passed")])
    racy = passed.with_changes(kernel_findings=read(record()))
    assert (passed.status, racy.status, Report.model_validate(racy.to_json())) == (0, 1, racy)
    assert racy.to_json()["kernel_findings"][0]["line"] == 12
    assert (
        passed.with_changes(kernel_findings=read(record(), suppressions="- {kernel: blur, reason: Known.}")).status == 0
    )


def test_a_prefix_without_the_sanitizer_validates_nothing(tmp_path):
    (tmp_path / "lib/gfx-emulator").mkdir(parents=True)
    (tmp_path / "lib/libamdhip64.so.7").write_bytes(b"an older emulator")
    with pytest.raises(NotValidatedError, match="needs the emulator"):
        sanitizer.require(tmp_path)
