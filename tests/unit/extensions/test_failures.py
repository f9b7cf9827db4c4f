import pytest

from gfxforge import matrix
from gfxforge.extensions import failures
from gfxforge.validate.report import Case, Report
from gfxforge.validate.sanitizer import KernelFinding
from support.sites import write_files

CARD = matrix.load().architectures["gfx942"]


def test_a_kernel_with_a_namesake_is_not_put_in_the_wrong_file(tmp_path):
    scan = "@triton.jit\ndef scan(x):\n    pass\n"
    write_files(tmp_path, {"complex.py": scan, "real.py": f"import triton\n{scan}"})
    case = Case(suite="s", name="n", outcome="failed", message="wrong", kernels=["scan"])
    report = failures.explained(Report(prefix="p", host="h", started="now", tests=[case]), tmp_path, CARD)
    assert report.tests[0].message == "wrong\nlaunched scan at complex.py:2 or real.py:3"


@pytest.mark.parametrize(("dynamic", "status"), [(70000, 3), (170000, 1)])
def test_a_launch_that_fits_an_a100_and_not_the_card_is_not_the_projects_fault(dynamic, status):
    said = f"cannot launch tile(int): 144 bytes of static and {dynamic} of dynamic LDS are over the limit of 65536"
    fault = KernelFinding(kind="bad-launch", severity="fault", message=said, text=said, places=[], count=1)
    case = Case(suite="s", name="n", outcome="failed", message=f"KernelError: {said}")
    report = Report(prefix="p", host="h", started="now", tests=[case], kernel_findings=[fault])
    report = failures.excused_for_want_of_lds(report, CARD)
    assert report.status == status
    assert [("70,144" in found.message, "gfx950" in found.fix) for found in report.findings] == [(True, True)] * (
        status == 3
    )


@pytest.mark.parametrize(
    ("error", "place", "fix"),
    [
        ("out of resource: shared memory, Required: 98304, Hardware limit: 65536.", "ops.py:3", "64 KiB"),
        ("out of resource: threads, Required: 2048, Hardware limit: 1024.", "ops.py:3", "64 lanes"),
        ("KeyError: 'Keyword argument launch_pdl was specified but unrecognised'", "ops.py:3", "NVIDIA's back end"),
        ("Implicit conversion of CUDA __nv_roundf device function has been dropped;", "ops.py:3", "import libdevice"),
        (
            "at 2:4:\nE       y = x.to(fp8)\nE       ^\nE   type fp8e4nv not supported in this architecture",
            "ops.py:2",
            "FP8",
        ),
    ],
)
def test_tritons_errors_get_the_projects_line_and_a_fix(tmp_path, error, place, fix):
    write_files(tmp_path, {"ops.py": "def kernel(x):\n    y = x.to(fp8)\nkernel[grid](x)"})
    message = f"ops.py:3: in run\n    kernel[grid](x)\n/env/triton/jit.py:9: in run\nE   {error}"
    case = Case(suite="s", name="n", outcome="failed", message=message)
    (found,) = failures.explained(Report(prefix="p", host="h", started="now", tests=[case]), tmp_path, CARD).findings
    assert found.message.startswith(f"{place}: ") and fix in found.fix
