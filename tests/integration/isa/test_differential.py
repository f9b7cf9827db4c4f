"""The same functions on the host and on the emulated device, and libraries that we did not write."""

import pytest

full = pytest.mark.full
CHECKS = {"integers": 58, "floats": 66, "memory": 17, "waves": 31}
BUILDS = [
    ("gfx942", "-O3"),
    ("gfx90a", "-O0"),
    pytest.param("gfx950", "-O3", marks=full),
    pytest.param("gfx90a", "-O3", marks=full),
    pytest.param("gfx942", "-O0", marks=full),
    pytest.param("gfx950", "-O0", marks=full),
]


def passed(done):
    lines = done.stdout.splitlines()
    assert [line for line in lines if not line.startswith("ok ")] == []
    return len(lines)


@pytest.mark.parametrize(("gfx", "level"), BUILDS)
@pytest.mark.parametrize("program", CHECKS)
def test_device_agrees_with_host(emulate, program, gfx, level):
    for inputs in (0, 1):
        assert passed(emulate(program, gfx=gfx, flags=(level,), inputs=inputs)) == CHECKS[program]


@pytest.mark.parametrize("simd", ["sse2", "avx2"])
@pytest.mark.parametrize("program", CHECKS)
def test_older_host_processors(emulate, program, simd):
    assert passed(emulate(program, simd=simd, inputs=2)) == CHECKS[program]


@pytest.mark.parametrize(("seed", "threads"), [("", 1), ("", 7), (1, 1), (2, 3)])
@pytest.mark.parametrize("program", ["memory", "waves"])
def test_any_order_of_waves_and_any_count_of_threads(emulate, program, seed, threads):
    assert passed(emulate(program, seed=seed, threads=threads)) == CHECKS[program]


@pytest.mark.parametrize("gfx", ["gfx950", pytest.param("gfx90a", marks=full), pytest.param("gfx942", marks=full)])
def test_hand_written_memory_instructions(emulate, gfx):
    flags = ("-O3", f"-D{gfx.upper()}")
    assert passed(emulate("addressing", gfx=gfx, flags=flags)) == (13 if gfx == "gfx950" else 7)


@full
def test_a_device_that_flushes_denormals_disagrees_in_f32_alone(emulate):
    lines = emulate("floats", flags=("-O3", "-fgpu-flush-denormals-to-zero")).stdout.splitlines()
    failed = {line.split(":")[0] for line in lines if line.startswith("FAIL")}
    assert {"FAIL f32 arithmetic(a, b, c)", "FAIL f32 f32(a / b)"} <= failed
    assert "ok f64 arithmetic(a, b, c)" in lines and "ok f16 arithmetic(a, b, c)" in lines


@full
def test_generic_code_runs_on_both_of_its_processors(emulate):
    for gfx in ("gfx942", "gfx950"):
        assert passed(emulate("waves", gfx=gfx, target="gfx9-4-generic")) == CHECKS["waves"]


@full
@pytest.mark.parametrize(
    ("gfx", "flag"),
    [("gfx90a", "-mcode-object-version=4"), ("gfx942", "-mllvm=-amdgpu-kernarg-preload-count=8")],
)
def test_other_calling_conventions(emulate, gfx, flag):
    assert passed(emulate("memory", gfx=gfx, flags=("-O3", flag))) == CHECKS["memory"]


@pytest.mark.parametrize("gfx", ["gfx942", pytest.param("gfx90a", marks=full), pytest.param("gfx950", marks=full)])
def test_rocprim_and_rocthrust(emulate, gfx):
    assert passed(emulate("primitives", 1, 333, 70_001, 1_100_003, gfx=gfx)) == 24
    assert passed(emulate("primitives", 70_001, gfx=gfx, seed=1)) == 6
