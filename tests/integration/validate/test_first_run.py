"""What `test` makes of a card's name, of its driver, and of doctor's findings, on made-up nodes."""

import _ctypes
import shutil

import pytest

from gfxforge.validate import run
from support.commands import gfxforge
from support.environments import TORCH, make_environment, make_suite, run_suites
from support.nodes import MI300X, node, with_live_driver

PASSES = "def test_one(): assert 1 + 1 == 2"
MI300X_TORCH = TORCH.format(card="AMD Instinct MI300X", gfx="gfx942", hip="7.2")


@pytest.fixture
def first_run(tmp_path, monkeypatch):
    """Runs suites with a PyTorch that names a real card, and holds the driver open unless told not to."""
    monkeypatch.setenv("HOME", str(tmp_path))
    driver = with_live_driver(node(tmp_path / "node", MI300X))

    def first_run(holds_driver=True, loads=(), manifest=None, **options):
        lines = [MI300X_TORCH, "import ctypes", *[f"driver = open({str(driver)!r})"] * holds_driver]
        for name in loads:
            lines.append(f"ctypes.CDLL({str(shutil.copy(_ctypes.__file__, tmp_path / name))!r})")
        prefix = make_suite(make_environment(tmp_path / "prefix", torch="\n".join(lines)), manifest, test_it=PASSES)
        return run.test(run.RunRequest(prefix, 60, ("sample",), root=tmp_path / "node", **options))

    return first_run


def severities(report):
    return {finding.code: finding.severity for finding in report.findings}


def test_a_process_that_holds_the_kernels_driver_is_on_hardware(first_run, tmp_path):
    report = first_run(loads=["libamdhip64.so.7", "librocjitsu_dbi_hooks.so"], require="hardware")
    assert (report.evidence, report.device_file, report.findings) == ("hardware", "/dev/kfd", [])
    assert report.runtime == [str(tmp_path / "libamdhip64.so.7")]


@pytest.mark.parametrize("options", [{"holds_driver": False}, {"loads": ["librocjitsu.so"]}], ids=str)
def test_a_real_cards_name_is_no_proof(first_run, options):
    report = first_run(**options)
    assert (report.evidence, report.device_file, severities(report)) == ("emulated", None, {"no-kernel-driver": "note"})


@pytest.mark.parametrize(("fails_on", "evidence"), [([], "hardware"), (["miopen-cache-unwritable"], None)])
def test_an_error_of_doctors_fails_only_a_suite_that_it_concerns(first_run, monkeypatch, fails_on, evidence):
    monkeypatch.setenv("MIOPEN_USER_DB_PATH", "/dev/null/miopen")
    report = first_run(manifest={"fails_on": fails_on})
    assert (report.evidence, report.count("passed"), report.count("failed")) == (evidence, 1, len(fails_on))
    assert severities(report) == {"miopen-cache-unwritable": "warning"}


def test_a_suite_that_launches_no_kernel_is_no_evidence_for_the_card(first_run):
    assert first_run(manifest={"uses_cpu": True}).evidence == "cpu"


def test_a_card_that_passes_for_another_proves_nothing(first_run, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "9.0.10")
    assert [case.name for case in first_run().tests if case.outcome == "failed"] == ["(doctor: gfx-override)"]


def test_a_missing_extension_keeps_back_its_own_suite_and_each_omission_is_explained(tmp_path):
    skips = "import pytest\n@pytest.mark.parametrize('n', 'ab')\ndef test_pair(n): pytest.skip('needs two GPUs')\n"
    prefix = make_suite(make_environment(tmp_path / "prefix"), test_it=skips + PASSES)
    other = shutil.copytree(prefix / "share/gfxforge/kernels/sample", prefix / "share/gfxforge/kernels/other")
    (other / "suite.yaml").write_text("{version: 1, module: torch, extensions: [torch._kernels]}")
    said = gfxforge("test", "--prefix", prefix, cwd=tmp_path, status=1).stdout
    assert "the suite other was not run: its extension does not load" in said
    assert "the suite stack was not run: it is for hardware or cuda only" in said
    assert "skipped 2: needs two GPUs\nemulator (emulated GPU): 1 passed, 0 failed, 2 skipped" in said
    assert "no kernel launches were counted in sample" in said


def test_a_suite_for_hardware_runs_its_tests_of_several_cards_as_cpu_evidence(tmp_path):
    manifest = {"backends": ["hardware"], "on_emulated_cards": ["test_cards.py"]}
    prefix = make_suite(make_environment(tmp_path / "prefix"), manifest, test_cards=PASSES, test_rest=PASSES)
    report = run_suites(prefix, tmp_path, "--suite", "sample", env={"GFXFORGE_EMULATOR_DEVICES": "2"})
    assert (report["evidence"], [case["name"] for case in report["tests"]]) == ("cpu", ["test_cards.py::test_one"])
    assert "sample" in run_suites(prefix, tmp_path, "--suite", "sample", status=3)["not_run"]
