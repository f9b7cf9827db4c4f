from gfxforge import matrix
from gfxforge.extensions import failures
from gfxforge.validate.report import Case, Report
from support.sites import write_files

CARD = matrix.load().architectures["gfx942"]


def test_a_kernel_with_a_namesake_is_not_put_in_the_wrong_file(tmp_path):
    scan = "@triton.jit\ndef scan(x):\n    pass\n"
    write_files(tmp_path, {"complex.py": scan, "real.py": f"import triton\n{scan}"})
    case = Case(suite="s", name="n", outcome="failed", message="wrong", kernels=["scan"])
    report = failures.explained(Report(prefix="p", host="h", started="now", tests=[case]), tmp_path, CARD)
    assert report.tests[0].message == "wrong\nlaunched scan at complex.py:2 or real.py:3"
