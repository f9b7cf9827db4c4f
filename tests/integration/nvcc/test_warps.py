"""Warps of 32 lanes, by checks that need no recording from an NVIDIA GPU."""

import os
import re
from pathlib import Path

import pytest

from support.commands import run

from .reference import rows

PROGRAMS = Path(__file__).with_name("programs")
ON_GFX942 = {"PYTORCH_ROCM_ARCH": "gfx942", "GFXFORGE_EMULATOR_GFX": "gfx942"}
WARP_APART = "lanes of one mask reach a warp function by different branches"
BLOCK_APART = "threads of one wavefront reach __syncthreads by different branches"


def layer(prefix_with, *packages):
    if nvcc := os.environ.get("GFXFORGE_TEST_NVCC"):
        return Path(nvcc).parents[2]
    return prefix_with("gfx-cuda-compat", *packages)


@pytest.fixture(scope="module")
def prefix(prefix_with):
    return layer(prefix_with, "gfx-emulator")


def compiled(prefix, folder, source, *options, env=ON_GFX942):
    (folder / "program.cu").write_text(source)
    run(prefix / "cuda/bin/nvcc", "-O3", *options, "-c", "program.cu", "-o", "program.o", cwd=folder, env=env)
    return folder / "program.o"


def built(prefix, folder, source, *options, env=ON_GFX942):
    run(
        prefix / "cuda/bin/nvcc", compiled(prefix, folder, source, *options, env=env), "-o", folder / "program", env=env
    )
    return folder / "program"


@pytest.fixture(scope="module")
def branches(prefix, tmp_path_factory):
    return built(prefix, tmp_path_factory.mktemp("branches"), (PROGRAMS / "branches.cu").read_text())


@pytest.mark.parametrize(
    ("kernel", "why"),
    [
        *((kernel, WARP_APART) for kernel in ("shuffle", "vote", "syncwarp", "tile")),
        *((kernel, BLOCK_APART) for kernel in ("barrier_by_lanes", "barrier_by_warps")),
    ],
)
def test_lanes_that_would_wait_for_each_other_stop_the_kernel(branches, kernel, why):
    done = run(branches, kernel, "apart", env=ON_GFX942, status=None)
    assert done.returncode
    assert f"unsupported: {why}" in done.stderr
    assert run(branches, kernel, "healthy", env=ON_GFX942).stderr == ""


def test_a_lock_that_is_released_in_its_own_branch_admits_every_thread(branches):
    assert run(branches, "lock", "healthy", env=ON_GFX942).stdout == "160\n"


def test_a_lock_that_lanes_spin_on_is_reported(branches):
    done = run(branches, "lock", "apart", env=ON_GFX942 | {"GFXFORGE_EMULATOR_TIMEOUT": "1"}, status=None)
    assert done.returncode
    assert "timeout" in done.stderr


def test_the_check_for_lanes_apart_needs_neither_scratch_nor_the_host(prefix, tmp_path):
    source = "__global__ void k(int *x) { *x = __shfl_sync(~0u, *x, 1); __syncthreads(); }"
    (tmp_path / "k.cu").write_text(source)
    run(prefix / "cuda/bin/nvcc", "-O3", "-cubin", "k.cu", "-o", "k.co", cwd=tmp_path, env=ON_GFX942)
    code = (tmp_path / "k.co").read_bytes()
    assert WARP_APART.encode() in code
    assert b".private_segment_fixed_size\0" in code
    assert b"hidden_hostcall_buffer" not in code


def test_cubs_transposes_by_warps_use_their_storage_again_with_no_barrier(prefix, tmp_path):
    program = built(prefix, tmp_path, (PROGRAMS / "transposes.cu").read_text())
    done = run(program, env=ON_GFX942 | {"GFXFORGE_EMULATOR_SANITIZE": "1"})
    assert (done.stdout, done.stderr) == ("32: 0 wrong\n96: 0 wrong\n128: 0 wrong\n", "")


def programs(*in_default_run, among="warp_"):
    return [
        pytest.param(program, id=program.name, marks=[pytest.mark.full] * (program.name not in in_default_run))
        for program in rows.programs()
        if program.name.startswith(among)
    ]


def output_of(prefix, folder, program, card="gfx942", **settings):
    env = {"PYTORCH_ROCM_ARCH": card, "GFXFORGE_EMULATOR_GFX": card} | settings
    done = run(built(prefix, folder, program.source, *program.options, env=env), env=env)
    assert done.stdout
    assert done.stderr == ""
    return done.stdout.splitlines()


@pytest.mark.parametrize("program", programs("warp_random", among="warp_random"))
def test_random_kernels_give_what_threads_that_wait_for_each_other_give(prefix, tmp_path, program):
    (tmp_path / "model.cpp").write_text(program.source)
    gxx = prefix / "bin/x86_64-conda-linux-gnu-g++"
    run(gxx, "-static-libstdc++", f"-I{PROGRAMS}/model", "model.cpp", "-o", "model", cwd=tmp_path)
    assert output_of(prefix, tmp_path, program) == run(tmp_path / "model").stdout.splitlines()


@pytest.mark.parametrize("program", programs("warp_functions", "warp_groups", "warp_random"))
def test_the_sanitizer_finds_nothing_and_the_order_of_waves_changes_nothing(prefix, tmp_path, program):
    watched = output_of(prefix, tmp_path, program, GFXFORGE_EMULATOR_SANITIZE="1", GFXFORGE_EMULATOR_SEED="1")
    assert watched == run(tmp_path / "program", env=ON_GFX942).stdout.splitlines()


@pytest.mark.parametrize("program", programs())
def test_half_a_wavefront_of_64_gives_what_a_whole_one_of_32_gives(prefix, tmp_path, program):
    assert output_of(prefix, tmp_path, program) == output_of(prefix, tmp_path, program, "gfx1100")


@pytest.mark.full
def test_pytorchs_device_headers_span_32_lanes(prefix_with, tmp_path):
    prefix = layer(prefix_with, "gfx-emulator-torch", "gfx-torch-headers")
    (c10_hip,) = prefix.glob("lib/python3.??/site-packages/torch/lib/libc10_hip.so")
    source = (PROGRAMS / "pytorch_warps.cu").read_text()
    inputs = [
        compiled(prefix, tmp_path, source, "-std=c++20", f"-I{prefix}/include"),
        c10_hip,
        f"-L{prefix}/lib",
        "-lc10",
    ]
    run(
        prefix / "cuda/bin/nvcc",
        *inputs,
        "-Xlinker",
        f"-rpath={c10_hip.parent}",
        "-o",
        tmp_path / "program",
        env=ON_GFX942,
    )
    said = run(tmp_path / "program", env=ON_GFX942).stdout
    assert said == "wrong at line 0, warps of 32, two rows sum to 2.000\n"


def test_no_other_header_of_pytorchs_reaches_past_our_wrappers_to_the_wavefront(prefix_with):
    """The rest build on these, so a new PyTorch is covered unless this fails."""
    prefix = prefix_with("gfx-cuda-compat", "gfx-torch-headers")
    wavefront = re.compile(r"\b(warpSize|__(shfl\w*|ballot\w*|any\w*|all|all_sync|activemask|lane_id|match_\w+))\b")
    include, wrappers = prefix / "rocm/include", prefix / "rocm/libexec/nvcc/include"
    found = {
        str(path.relative_to(include))
        for folder in ("ATen", "c10", "THH")
        for path in (include / folder).rglob("*.*h")
        # What is built on CUTLASS does not compile.
        if wavefront.search(text := re.sub(r"//.*", "", path.read_text())) and "<cutlass/" not in text
    }
    assert {name for name in found if not (wrappers / name).exists()} == {
        # An atomic add for ROCm alone, whose result is the same for any size.
        "ATen/native/hip/KernelUtils.cuh",
        # Text for PyTorch's own run-time compiler.
        "ATen/native/hip/reduction_template.cuh",
    }
