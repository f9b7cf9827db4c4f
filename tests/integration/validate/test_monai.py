"""The packages that we ship, under `gfxforge test` in the emulator."""

import pytest

from gfxforge.audit import audit
from gfxforge.core.files import sha256_of
from support.environments import run_suites


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("gfx", "quick"), [("gfx942", True), *(full(gfx, False) for gfx in ("gfx90a", "gfx942", "gfx950"))]
)
def test_the_suite_passes_and_launches_every_template(gfx, quick, monai_prefix, build_packages, tmp_path):
    options = ["--suite=monai", "--require=emulator", "--gfx", gfx, *["--quick"] * quick]
    report = run_suites(monai_prefix(gfx), tmp_path, *options)
    assert (report["evidence"], report["gfx"], report["skipped"], report["findings"]) == ("emulated", gfx, 0, [])

    package = build_packages("monai-rocm", gfx=gfx)["monai-rocm"]
    assert {entry["name"]: entry["sha256"] for entry in report["packages"]}["monai-rocm"] == sha256_of(package)
    kernels = report["kernels"]
    assert kernels["total"] == sum(file.kernels for file in audit(package, kernels=0).files)
    assert kernels["not_launched"] == {}
    assert kernels["built_at_run_time"]["launched"] > 0
    assert 0 < kernels["templates"]["launched"] == kernels["templates"]["total"] <= kernels["launched"]


@pytest.mark.full
def test_the_sanitizer_finds_the_permutohedral_filters_missing_fence(monai_prefix, tmp_path):
    findings = run_suites(monai_prefix(), tmp_path, "--suite=monai", "--quick", "-k", "permutohedral")[
        "kernel_findings"
    ]
    assert any("createMatrix" in found["kernel"] and "__threadfence()" in found["message"] for found in findings)
    assert all(found["suppressed"] for found in findings if found["severity"] == "error")


@pytest.mark.parametrize("selection", [pytest.param(["--quick"], id="quick"), full([])])
def test_monais_own_tests_pass(selection, monai_prefix, tmp_path):
    report = run_suites(monai_prefix(), tmp_path, "--suite=monai-upstream", *selection)
    assert report["skipped"] == 0
    assert report["passed"] + report["xfailed"] == len(report["tests"]) > 0
    assert report["evidence"] == "emulated" and report["kernels"]["launched"] > 0
