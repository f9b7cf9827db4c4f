"""What the compiler makes of PTX. What that computes is compared with NVIDIA's results in reference/."""

import os

import pytest

from support.commands import run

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
    def build(source, *options, status=0):
        (tmp_path / "k.cu").write_text(source)
        return run(nvcc, *options, "k.cu", "-o", "k", cwd=tmp_path, env=CARD, status=status)

    return build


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
