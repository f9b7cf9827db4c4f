import pytest

from support.cards import NOT_EMULATED
from support.commands import gfxforge
from support.projects import write_project

PORTABLE_SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
modules = [CUDAExtension("lanes._total", ["csrc/total.cu"]), CUDAExtension("lanes.more._double", ["csrc/double.cu"])]
setup(name="lanes", version="1", packages=["lanes", "lanes.more"],
      ext_modules=modules, cmdclass={"build_ext": BuildExtension})
"""


def check(tree, *arguments, status, gfx="gfx942"):
    return " ".join(gfxforge("check", tree, "--gfx", gfx, *arguments, status=status).stdout.split())


def test_a_working_tree_is_built_audited_and_run(tmp_path):
    tree = write_project(tmp_path / "my lanes")
    before = sorted(tree.rglob("*"))
    said = check(tree, status=0)
    assert "3 passed" in said
    assert "launched 2 of 2 kernels" in said
    assert "gfx942 2 emulated passed gfxforge" in said
    assert "[needs-cuda]: setup.py:12:" in said
    assert sorted(tree.rglob("*")) == before


@pytest.mark.full
def test_a_sum_that_assumes_32_lanes_passes_as_cuda_and_fails_on_a_wavefront(tmp_path):
    tree = write_project(tmp_path, total=("% warpSize", "% 32"))
    (tree / "setup.py").write_text(PORTABLE_SETUP)
    assert "[assumes-32-lanes]" not in check(tree, "--as-cuda", status=0)
    said = check(tree, "--stock", status=1)
    assert said.index("FAILED tree/tests/test_lanes.py::test_total") < said.index("[assumes-32-lanes]: csrc/total.cu:5")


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
def test_a_script_that_needs_cuda_fails_with_amds_tools_and_names_its_line(tmp_path):
    said = check(write_project(tmp_path), "--stock", status=1)
    assert "[needs-cuda]: setup.py:12:" in said and "gfx942 0 compiled failed stock" in said


@pytest.mark.full
def test_a_build_that_fell_back_to_the_cpu_fails(tmp_path):
    said = check(write_project(tmp_path, setup=("if torch.cuda.is_available()", "if False")), status=1)
    assert "gfx942 0 compiled failed" in said


@pytest.mark.full
def test_an_architecture_that_is_not_emulated_is_inspected(tmp_path, monkeypatch):
    (tmp_path / "matrix.yaml").write_text(NOT_EMULATED)
    monkeypatch.chdir(tmp_path)
    assert "gfx1030 2 inspected not validated" in check(write_project(tmp_path / "lanes"), gfx="gfx1030", status=3)
