"""What the compiler makes of PTX, and whether that computes what PTX's manual says."""

import os

import pytest

from support.commands import run

from .ptx_model import checks
from .reference import rows

CARD = {"PYTORCH_ROCM_ARCH": "gfx942", "GFXFORGE_EMULATOR_GFX": "gfx942"}
LACKING = """
template <bool new_card> __device__ void fence() {
    if (new_card)
        asm volatile("wgmma.fence.sync.aligned;");
}
__device__ inline void never_called(int x) { asm volatile("add.u32 %0, ;" : "+r"(x)); }
inline void spin() { asm volatile("pause" ::: "memory"); }
__global__ void kernel(int x) { fence<NEW_CARD>(); if (MALFORMED) never_called(x); }
int main() { spin(); kernel<<<1, 1>>>(1); }
"""


@pytest.fixture(scope="module")
def nvcc(prefix_with):
    return os.environ.get("GFXFORGE_TEST_NVCC") or prefix_with("gfx-cuda-compat", "gfx-emulator") / "cuda/bin/nvcc"


@pytest.fixture
def build(nvcc, tmp_path):
    def build(source, *options, status=0, card="gfx942"):
        (tmp_path / "k.cu").write_text(source)
        env = CARD | {"PYTORCH_ROCM_ARCH": card}
        return run(nvcc, *options, "k.cu", "-o", "k", cwd=tmp_path, env=env, status=status)

    return build


def programs():
    """Only matrices and warps depend on the card."""
    for program in rows.programs():
        if program.name.startswith("ptx_"):
            spans_lanes = program.name[4:] in ("matrix", "wmma", "statements", "warp", "barrier")
            for card in ("gfx942", *("gfx90a", "gfx950", "gfx1100", "gfx1201") * spans_lanes):
                marks = [pytest.mark.full] * ((program.name, card) != ("ptx_statements", "gfx942"))
                yield pytest.param(program, card, id=f"{program.name}-{card}", marks=marks)


@pytest.mark.parametrize(("program", "card"), list(programs()))
def test_a_reference_program_agrees_with_the_model(build, tmp_path, program, card):
    build(program.source, *program.options, card=card)
    output = run(tmp_path / "k", env={"GFXFORGE_EMULATOR_GFX": card}).stdout
    count, report = checks.differences(program.name.removeprefix("ptx_"), output)
    assert report == []
    assert count > 2000


def test_what_device_code_does_not_reach_is_no_error(build):
    assert build(LACKING, "-c", "-DNEW_CARD=false", "-DMALFORMED=false").stderr == ""


def test_what_it_reaches_fails_at_the_users_line(build):
    done = build(LACKING, "-c", "-DNEW_CARD=true", "-DMALFORMED=true", status=None)
    lacking, malformed = (line for line in done.stderr.splitlines() if ": error: " in line and "k.cu" in line)
    assert done.returncode
    assert lacking.startswith("k.cu:4:")
    assert lacking.endswith("gfxforge compiler: unsupported: the PTX instruction wgmma.fence.sync.aligned")
    assert malformed.startswith("k.cu:6:")
    assert malformed.endswith("invalid PTX: expected an operand, and found ';'")


@pytest.mark.full
@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ('asm volatile("trap;");', "trap"),
        ('asm volatile("bar.arrive 0, 64;");', "bar.arrive"),
        (
            'if (threadIdx.x < 32) asm volatile("bar.sync 1, 64; bar.arrive 2, 64;");'
            'else asm volatile("bar.arrive 1, 64; bar.sync 2, 64;");',
            "a named barrier waits for a warp that shares a wavefront",
        ),
    ],
)
def test_a_kernel_that_cannot_go_on_stops(build, tmp_path, kernel, message):
    build(f"__global__ void k() {{ {kernel} }}\nint main() {{ k<<<1, 64>>>(); cudaDeviceSynchronize(); }}\n")
    done = run(tmp_path / "k", env=CARD, status=None)
    assert done.returncode
    assert message in done.stderr


def test_carries_take_no_shared_memory(build, tmp_path):
    build("""
__device__ unsigned first(unsigned a, unsigned b) { asm("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
__device__ unsigned next(unsigned a, unsigned b) { asm("addc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
__global__ void k(unsigned *x) { x[0] = first(x[0], x[2]); x[1] = next(x[1], x[3]); }
int main() { cudaFuncAttributes found; cudaFuncGetAttributes(&found, k); return found.sharedSizeBytes != 0; }
""")
    run(tmp_path / "k", env=CARD)


def test_the_model_finds_a_wrong_result():
    assert checks.differences("logic", "bfe.s32: f0 4 4 -> ffffffff\n") == (1, [])
    assert checks.differences("logic", "bfe.s32: f0 4 4 -> 0000000f\n")[1] == [
        "bfe.s32: 1 cases, such as f0 4 4 -> 0000000f, not ffffffff"
    ]
