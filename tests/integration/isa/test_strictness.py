"""What the emulator refuses, and how it says so."""

import functools
import re

import pytest

from support.cards import CDNA, cards

POISON = "7ff77ff7\n"


@pytest.fixture(params=cards(["gfx942", "gfx90a"]))
def gfx(request):
    return request.param


@pytest.fixture
def kernel(gfx, emulate):
    return functools.partial(emulate, "strictness", gfx=gfx)


@pytest.fixture
def culprit(gfx):
    return f"workgroup (2, 0, 0), wave {1 if gfx in CDNA else 2}, lane 5: thread (69, 0, 0)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("write_at", 1000), "write of 4 bytes at .*, outside an allocation of 4000 bytes, at offset 4000"),
        (("write_at", -1), "outside an allocation of 4000 bytes, at offset -4"),
        (("read_at", 1000), "read of 4 bytes at .*, outside an allocation of 4000 bytes"),
        (("use_pointer", 0, "host"), "in no device allocation"),
        (("use_pointer", 0, "freed"), "in no device allocation"),
        (("use_pointer", 0, "null"), "null pointer"),
        (("atomic_at_byte", 4000), "atomic update of 4 bytes at .*, outside an allocation"),
        (("atomic_at_byte", 2), "misaligned"),
        (("write_constant", 1), "read-only"),
        (("write_lds_at", 100), "write of 4 bytes at offset 400, outside the 400 bytes of the workgroup's LDS"),
        (("write_lds_at", -1), "at offset -4, outside"),
        (("write_scratch_at", 200), r"outside the \d+ bytes of the lane's scratch"),
        (("recurse", 100_000), r"outside the \d+ bytes of the lane's scratch"),
        (("fail_assertion", 0), r"strictness.hip:\d+: .*!is_culprit\(\)"),
        (("call_abort", 0), "aborted"),
    ],
)
def test_a_fault_names_its_kernel_workgroup_and_lane(kernel, culprit, arguments, message):
    error = kernel(*arguments, status=1).stderr
    assert re.search(message, error), error
    assert f"in kernel {arguments[0]}\n" in error
    if arguments[0] == "recurse":  # a call's prologue saves the inactive lanes too
        assert culprit.partition(", lane")[0] in error
    else:
        assert culprit in error


@pytest.mark.parametrize(
    "arguments",
    [
        ("write_at", 999),
        ("read_at", 999),
        ("scalar_read_at", 999),
        ("atomic_at_byte", 3996),
        ("write_lds_at", 99),
        ("write_scratch_at", 99),
        ("recurse", 10),
    ],
)
def test_the_last_element_is_no_fault(kernel, arguments):
    assert kernel(*arguments).stderr == ""


def test_scalar_loads_and_jumps_are_checked(kernel):
    assert re.search(r"at offset 4000\n.*\n.*\n.*s_load_(dword|b32)", kernel("scalar_read_at", 1000, status=1).stderr)
    assert "not in the kernel's code" in kernel("call_pointer", 0, status=1).stderr


@pytest.mark.parametrize(
    "name", ["copy_from", "read_lds_at", "read_scratch_at", "read_fresh_vgpr", "read_fresh_agpr", "read_fresh_sgpr"]
)
def test_fresh_storage_holds_poison(kernel, gfx, name):
    if "agpr" in name and gfx not in CDNA:
        pytest.skip("the card has no AGPRs")
    # On one thread, the later workgroups get the storage that the first has written.
    assert kernel(name, 7, threads=1).stdout == POISON


def test_the_rest_of_an_lds_granule_reads_as_poison_and_beyond_it_as_zero(kernel):
    assert kernel("read_lds_at", 127).stdout == POISON
    assert [kernel("read_lds_at", index).stdout for index in (512, -1)] == ["0\n", "0\n"]


def test_a_seeded_order_shows_a_missing_barrier(kernel):
    def stale_rounds(barrier, seed):
        return int(kernel("hand_over", barrier, "one-workgroup", seed=seed).stdout, 16)

    assert stale_rounds(0, "") == 0
    found = [stale_rounds(0, seed) for seed in range(4)]
    assert all(found) and len(set(found)) > 1
    assert stale_rounds(0, 3) == found[3]
    assert [stale_rounds(1, seed) for seed in range(4)] == [0] * 4


def test_a_kernel_that_never_ends_is_stopped(kernel, culprit):
    error = kernel("loop_forever", 0, timeout=0.1, status=1).stderr
    assert "did not end" in error and "in kernel loop_forever" in error and culprit in error
    assert "in kernel spin_forever" in kernel("spin_forever", 0, timeout=0.1, status=1).stderr


def test_an_unknown_instruction_stops_the_kernel_that_reaches_it(kernel):
    error = kernel("lacking_instruction", 1, status=1).stderr
    assert re.search(
        r"does not support this instruction\n  in kernel lacking_instruction\n.*\n.*(v_mfma_f32|s_rfe)", error
    )
    assert kernel("lacking_instruction", 0).stdout == "0\n"
    assert ".long 0xffffffff" in kernel("illegal_bytes", 0, status=1).stderr


def test_a_missing_service_is_not_called_a_bad_access(kernel):
    assert "does not support malloc()" in kernel("allocate", 16, status=1).stderr


def test_a_launch_over_the_limit_names_it(kernel):
    assert re.search("small_workgroup.* 128 x 1 x 1 .* limit of 64", kernel("small_workgroup", 0, status=1).stderr)


def test_printf(kernel):
    words = "a string that is longer than one packet of a hostcall can hold"
    assert kernel("print", 10).stdout == f"-10  2.50 {words} a0000000000 x   10 100%\n{POISON}"


def test_the_kernel_sets_the_floating_point_mode_and_the_host_does_not(kernel):
    assert kernel("halve_denormal", 6).stdout == "3\n"
    # Half of 7 units in the last place: to nearest even, toward zero, and flushed.
    results = [kernel("multiply_in_mode", mode).stdout for mode in (0xF0, 0xF3, 0xC0)]
    assert results == ["4\n", "3\n", "0\n"]


def test_an_unknown_simd_level_is_refused(kernel):
    assert "use sse2, avx2 or avx512" in kernel("write_at", 0, simd="neon", status=1).stderr
