"""`gfxforge test` on environments with a stand-in PyTorch: what it does around the kernels."""

import hashlib
import io
import json
import os
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.commands import gfxforge
from support.environments import TORCH, by_name, codes, make_environment, make_suite, run_suites, site_packages

PASSES = "def test_one(): assert 1 + 1 == 2"


@pytest.fixture
def prefix(tmp_path):
    return make_environment(tmp_path / "a prefix")


def test_every_ending_of_a_test_is_its_own(prefix, tmp_path):
    make_suite(
        prefix,
        test_a_crash_on_import="import os; os.abort()",
        test_b_error_on_import="import absent",
        test_c="""
            import ctypes, os, pathlib, subprocess, pytest
            def test_first(): assert True
            def test_crash():
                os.write(2, b"last words \\x1b\\xff")
                ctypes.string_at(0)
            def test_exit(): os._exit(0)
            def test_hang_holding_the_gil():
                pathlib.Path(os.environ["CHILD"]).write_text(str(subprocess.Popen(["sleep", "300"]).pid))
                ctypes.PyDLL(None).sleep(300)
            def test_wrong(): assert 1 == 2, "<&>"
            def test_skip(): pytest.skip("no second GPU")
            @pytest.mark.xfail(reason="upstream")
            def test_known(): assert False
            @pytest.mark.xfail(reason="upstream")
            def test_mended(): assert True
            @pytest.fixture
            def untidy():
                yield
                raise OSError("in teardown")
            def test_teardown(untidy): assert True
            def test_last(): assert True
        """,
    )
    report = run_suites(prefix, tmp_path, "--timeout=6", status=1, env={"CHILD": tmp_path / "child"})
    wanted = {
        "test_a_crash_on_import.py": ("failed", "signal 6"),
        "test_b_error_on_import.py": ("failed", "No module named 'absent'"),
        "test_first": ("passed", ""),
        "test_crash": ("failed", "signal 11 (Segmentation fault)\nlast words"),
        "test_exit": ("failed", "exited with status 0"),
        "test_hang_holding_the_gil": ("failed", "timed out after 6 s"),
        "test_wrong": ("failed", "<&>"),
        "test_skip": ("skipped", "no second GPU"),
        "test_known": ("xfailed", "upstream"),
        "test_mended": ("failed", "XPASS"),
        "test_teardown": ("failed", "in teardown"),
        "test_last": ("passed", ""),
    }
    assert [case["name"].split("::")[-1] for case in report["tests"]] == list(wanted)
    for name, case in by_name(report).items():
        assert case["outcome"] == wanted[name][0] and wanted[name][1] in case["message"], case
    assert [report[key] for key in ("ok", "evidence", "passed", "failed", "skipped")] == [False, None, 2, 8, 1]
    assert json.loads((tmp_path / "test-report/report.json").read_text()) == report
    suite = ElementTree.parse(tmp_path / "test-report/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["12", "8", "2"]
    child = Path("/proc", (tmp_path / "child").read_text(), "stat")
    assert not child.exists() or child.read_text().split()[2] == "Z"


def test_a_broken_context_does_not_fail_the_next_test(prefix, tmp_path):
    source = """
        import torch
        def test_fault():
            def broken(): raise RuntimeError("HIP error: an illegal memory access")
            torch.cuda.synchronize = broken
        def test_next(): assert True
    """
    cases = by_name(run_suites(make_suite(prefix, test_it=source), tmp_path, status=1))
    assert "illegal memory access" in cases["test_fault"]["message"]
    assert cases["test_next"]["outcome"] == "passed"


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [({"conftest": "import absent"}, [], "absent"), ({}, ["-k", "one and"], "expression")],
    ids=["conftest", "keyword"],
)
def test_pytest_failing_to_start_is_a_failure(prefix, tmp_path, files, arguments, said):
    (case,) = run_suites(make_suite(prefix, test_it=PASSES, **files), tmp_path, *arguments, status=1)["tests"]
    assert said in case["message"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"torch": ""}, "has no PyTorch"),
        ({"card": None, "hip": None}, "sees no GPU"),
        ({"torch": "import time; time.sleep(300)"}, "import torch timed out after 3 s"),
        ({"torch": "import os; os.abort()"}, "import torch crashed"),
    ],
    ids=["no torch", "no gpu", "hang", "crash"],
)
def test_nothing_to_run_on(tmp_path, options, said):
    prefix = make_suite(make_environment(tmp_path / "prefix", pytest=False, **options), test_it=PASSES)
    report = run_suites(prefix, tmp_path, "--timeout=3", status=3)
    assert (report["ok"], report["backend"], report["passed"]) == (False, "none", 0)
    assert said in report["findings"][0]["message"]
    assert ElementTree.parse(tmp_path / "test-report/junit.xml").find("testsuite").get("errors") == "1"


@pytest.mark.parametrize(("card", "hip"), [("Emulated gfx942", "7.2"), ("NVIDIA H100", None)])
def test_only_an_amd_gpu_is_hardware(tmp_path, card, hip):
    prefix = make_suite(make_environment(tmp_path / "prefix", card=card, hip=hip), test_it=PASSES)
    report = run_suites(prefix, tmp_path, "--require=hardware", status=3)
    assert (codes(report), report["tests"]) == (["wrong-backend"], [])
    assert run_suites(prefix, tmp_path, "--suite=sample")["evidence"] == ("emulated" if hip else None)


def test_a_suite_that_falls_back_to_the_cpu_is_not_called_emulated(prefix, tmp_path):
    assert run_suites(make_suite(prefix, {"emulator_uses_cpu": True}, test_it=PASSES), tmp_path)["evidence"] == "cpu"


def test_a_card_that_answers_is_tested_whatever_doctor_says(tmp_path):
    prefix = make_suite(make_environment(tmp_path / "prefix", card="AMD Instinct MI300X"), test_it=PASSES)
    # With every GPU hidden, doctor objects on any machine.
    env = {"ROCR_VISIBLE_DEVICES": ""}
    diagnosis = json.loads(gfxforge("doctor", "--prefix", prefix, "--json", status=None, env=env).stdout)
    report = run_suites(prefix, tmp_path, env=env)
    assert (diagnosis["ok"], report["passed"], report["evidence"]) == (False, 1, "emulated")
    assert codes(report) == ["no-kernel-driver", *codes(diagnosis)]


@pytest.mark.parametrize("arguments", [[], ["-k", "absent"], ["--suite=sample", "--suite=stack"]], ids=str)
def test_skipped_is_not_passed(prefix, tmp_path, arguments):
    make_suite(prefix, test_it="import pytest\ndef test_one(): pytest.skip()")
    assert codes(run_suites(prefix, tmp_path, *arguments, status=3)) == ["no-tests"]


def test_quick_leaves_out_the_slow_and_the_summary_is_plain(prefix, tmp_path):
    make_suite(prefix, test_it=f"import pytest\n{PASSES}\n@pytest.mark.slow\ndef test_slow(): assert 1 == 2")
    assert run_suites(prefix, tmp_path, "--quick")["selection"] == "--quick"
    text = gfxforge("test", "--prefix", prefix, cwd=tmp_path, status=1).stdout
    assert "FAILED sample/test_it.py::test_slow\n  assert 1 == 2\n" in text
    assert "emulator (emulated GPU): 1 passed, 1 failed" in text


def test_a_package_without_its_extension(prefix, tmp_path):
    make_suite(prefix, {"extensions": ["torch._kernels"]}, test_it=PASSES)
    assert codes(run_suites(prefix, tmp_path, status=1)) == ["missing-extension"]


def test_a_sites_environment_needs_no_pytest_and_no_network_once_fetched(tmp_path):
    prefix = make_environment(tmp_path / "prefix", pytest=False, torch="")
    (tmp_path / "modules/torch").mkdir(parents=True)
    (tmp_path / "modules/torch/__init__.py").write_text(TORCH.format(card="emulated", gfx="gfx90a", hip="7.2"))
    sdist = tmp_path / "theirs-1.tar.gz"
    with tarfile.open(sdist, "w:gz") as archive:
        member = tarfile.TarInfo("theirs-1/tests/test_theirs.py")
        member.size = len(PASSES)
        archive.addfile(member, io.BytesIO(PASSES.encode()))
    download = {"pypi": "theirs", "file": sdist.name, "sha256": hashlib.sha256(sdist.read_bytes()).hexdigest()}
    make_suite(prefix, {"sdist": download, "tests": ["tests/test_theirs.py"]})
    source = Path(__file__).parents[3] / "src"
    env = {"PYTHONPATH": f"{source}{os.pathsep}{tmp_path / 'modules'}", "GFXFORGE_CACHE": tmp_path / "cache"}

    gfxforge("test", "--prefix", prefix, "--fetch-only", env=env | {"PIP_FIND_LINKS": tmp_path})
    sdist.unlink()
    report = run_suites(prefix, tmp_path, env=env | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path})
    assert (report["passed"], report["gfx"]) == (1, "gfx90a")
    assert list(site_packages(prefix).iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--prefix=absent"], "has no bin/python"),
        (["--prefix=.", "--suite=absent"], ", monai, monai-upstream, "),
        (["--prefix=.", "--partition=gpu"], "without --slurm"),
        (["--prefix=.", "--gfx=gfx90a,gfx942"], "one architecture"),
        (["--prefix=.", "--slurm"], "needs to know the architectures"),
        (["--prefix=gfx942=.", "--slurm", "--account=lab\nreboot"], "not a value that Slurm takes"),
    ],
)
def test_bad_arguments(prefix, arguments, said):
    assert said in gfxforge("test", *arguments, cwd=prefix, status=2).stderr


def test_a_failed_subtest_fails_its_test(prefix, tmp_path):
    source = """
        import unittest
        class Sizes(unittest.TestCase):
            def test_each(self):
                for size in (1, 2, 3):
                    with self.subTest(size=size):
                        self.assertNotEqual(size, 2)
    """
    case = by_name(run_suites(make_suite(prefix, test_it=source), tmp_path, status=1))["test_each"]
    assert (case["outcome"], "2 == 2" in case["message"]) == ("failed", True)
