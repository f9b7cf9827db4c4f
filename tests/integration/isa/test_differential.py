"""The same functions on the host and on the emulated device, and libraries that we did not write."""

import pytest

from support.cards import CDNA, EMULATED, WIDE, cards

full = pytest.mark.full
CHECKS = {"integers": 58, "floats": 66, "memory": 17, "waves": 31}
BUILDS = [(gfx, level) for gfx in EMULATED for level in ("-O3", "-O0")]
BUILDS += [("gfx1100", f"-O3 {WIDE}"), ("gfx1201", f"-O3 {WIDE}")]
QUICK = [(program, *build) for program in CHECKS for build in (("gfx942", "-O3"), ("gfx90a", "-O0"))]
QUICK += [("waves", "gfx1100", "-O3"), ("memory", "gfx1100", "-O3")]


def checks(program, gfx):
    """The 32-lane cards have more ways to cross lanes, and from gfx12 on, split barriers."""
    return CHECKS[program] + (5 + gfx.startswith("gfx12") if program == "waves" and gfx not in CDNA else 0)


def passed(done):
    lines = done.stdout.splitlines()
    assert [line for line in lines if not line.startswith("ok ")] == []
    return len(lines)


@pytest.mark.parametrize(
    ("program", "gfx", "flags"), cards(QUICK, [(program, *build) for program in CHECKS for build in BUILDS])
)
def test_device_agrees_with_host(emulate, program, gfx, flags):
    for inputs in (0, 1):
        assert passed(emulate(program, gfx=gfx, flags=tuple(flags.split()), inputs=inputs)) == checks(program, gfx)


@pytest.mark.parametrize("simd", ["sse2", "avx2"])
@pytest.mark.parametrize("program", CHECKS)
def test_older_host_processors(emulate, program, simd):
    assert passed(emulate(program, simd=simd, inputs=2)) == CHECKS[program]


@pytest.mark.parametrize(("seed", "threads"), [("", 1), ("", 7), (1, 1), (2, 3)])
@pytest.mark.parametrize("program", ["memory", "waves"])
@pytest.mark.parametrize("gfx", cards(["gfx942"], ["gfx1201"]))
def test_any_order_of_waves_and_any_count_of_threads(emulate, gfx, program, seed, threads):
    assert passed(emulate(program, gfx=gfx, seed=seed, threads=threads)) == checks(program, gfx)


@pytest.mark.parametrize("gfx", ["gfx950", pytest.param("gfx90a", marks=full), pytest.param("gfx942", marks=full)])
def test_hand_written_memory_instructions(emulate, gfx):
    flags = ("-O3", f"-D{gfx.upper()}")
    assert passed(emulate("addressing", gfx=gfx, flags=flags)) == (13 if gfx == "gfx950" else 7)


@pytest.mark.parametrize("gfx", cards(["gfx942", "gfx1100"], [gfx for gfx in EMULATED if gfx != "gfx1250"]))
def test_indices_that_are_folded_into_accesses(emulate, gfx):
    assert passed(emulate("indices", gfx=gfx)) == 13


@full
def test_llvm_gives_gfx1250_a_signed_offset_for_an_unsigned_index(emulate):
    done = emulate("indices", gfx="gfx1250", status=1)
    *others, last = done.stdout.splitlines()
    assert [line.split()[0] for line in others] == ["ok"] * 12 and last == "FAIL unsigned: the kernel faulted"
    assert "scale_offset" in done.stderr


@full
def test_a_device_that_flushes_denormals_disagrees_in_f32_alone(emulate):
    lines = emulate("floats", flags=("-O3", "-fgpu-flush-denormals-to-zero")).stdout.splitlines()
    failed = {line.split(":")[0] for line in lines if line.startswith("FAIL")}
    assert {"FAIL f32 arithmetic(a, b, c)", "FAIL f32 f32(a / b)"} <= failed
    assert "ok f64 arithmetic(a, b, c)" in lines and "ok f16 arithmetic(a, b, c)" in lines


@full
@pytest.mark.parametrize(
    ("target", "members"),
    [("gfx9-4-generic", "gfx942 gfx950"), ("gfx11-generic", "gfx1100 gfx1151"), ("gfx12-generic", "gfx1201")],
)
def test_generic_code_runs_on_each_of_its_processors(emulate, target, members):
    for gfx in members.split():
        assert passed(emulate("waves", gfx=gfx, target=target)) == checks("waves", gfx)


@full
@pytest.mark.parametrize(
    ("gfx", "flag"),
    [
        ("gfx90a", "-mcode-object-version=4"),
        ("gfx942", "-mllvm=-amdgpu-kernarg-preload-count=8"),
        ("gfx1250", "-mllvm=-amdgpu-kernarg-preload-count=8"),
    ],
)
def test_other_calling_conventions(emulate, gfx, flag):
    assert passed(emulate("memory", gfx=gfx, flags=("-O3", flag))) == CHECKS["memory"]


@pytest.mark.parametrize("gfx", cards(["gfx942"]))
def test_rocprim_and_rocthrust(emulate, gfx):
    assert passed(emulate("primitives", 1, 333, 70_001, 1_100_003, gfx=gfx)) == 24
    assert passed(emulate("primitives", 70_001, gfx=gfx, seed=1)) == 6
