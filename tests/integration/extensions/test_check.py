import pytest

from support.commands import gfxforge
from support.projects import write_project


def check(tree, *arguments, status, gfx="gfx942"):
    return " ".join(gfxforge("check", tree, "--gfx", gfx, *arguments, status=status).stdout.split())


def test_a_working_tree_is_built_audited_and_run(tmp_path):
    tree = write_project(tmp_path / "my lanes")
    before = sorted(tree.rglob("*"))
    said = check(tree, status=0)
    assert "3 passed" in said
    assert "launched 2 of 2 kernels" in said
    assert "gfx942 2 emulated passed" in said
    assert sorted(tree.rglob("*")) == before


@pytest.mark.full
def test_a_sum_that_assumes_32_lanes_fails_on_64(tmp_path):
    said = check(write_project(tmp_path, total=("% warpSize", "% 32")), status=1)
    assert "[assumes-32-lanes]: csrc/total.cu:5" in said
    assert "FAILED tree/tests/test_lanes.py::test_total" in said


@pytest.mark.full
def test_tests_that_launch_nothing_validate_nothing(tmp_path):
    assert "inspected not validated" in check(write_project(tmp_path), "--", "-k", "without_a_kernel", status=3)


@pytest.mark.full
@pytest.mark.parametrize(
    "statement",
    [
        "using Four = float __attribute__((ext_vector_type(4)));"
        "out[0] = __builtin_amdgcn_mfma_f32_4x4x1f32(in[0], in[1], Four{}, 1, 2, 0)[0];",
        "while (*(volatile float *)in == 0) {}",
    ],
    ids=["an-instruction-that-we-lack", "a-timeout"],
)
def test_the_emulators_limits_are_not_the_projects_failure(tmp_path, statement):
    tree = write_project(tmp_path, double=("  out[threadIdx.x]", f"  {statement}\n  out[threadIdx.x]"))
    assert "[beyond-emulator]" in check(tree, "--timeout", "30", status=3)


@pytest.mark.full
def test_a_failed_build_names_what_cannot_be_ported(tmp_path):
    said = check(write_project(tmp_path, double=("__global__", "#include <cudnn.h>\n__global__")), status=1)
    assert "[cudnn]: csrc/double.cu:2" in said
    assert "The whole log is" in said


@pytest.mark.full
def test_a_build_that_fell_back_to_the_cpu_fails(tmp_path):
    said = check(write_project(tmp_path, setup=("if torch.cuda.is_available()", "if False")), status=1)
    assert "gfx942 0 compiled failed" in said


@pytest.mark.full
def test_an_architecture_that_is_not_emulated_is_inspected(tmp_path):
    assert "gfx1100 2 inspected not validated" in check(write_project(tmp_path), gfx="gfx1100", status=3)
