"""Registers, spills, scratch, LDS and occupancy, against what the compiler itself reports."""

import re

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from support.audit_inputs import PRELUDE, kernels, plain_bundle, problems, put, said
from support.commands import run

REMARKS = {
    "sgprs": "TotalSGPRs",
    "scratch_bytes": r"ScratchSize \[bytes/lane\]",
    "occupancy": r"Occupancy \[waves/SIMD\]",
    "vgpr_spills": "VGPRs Spill",
    "lds_bytes": r"LDS Size \[bytes/block\]",
}
SPILLS = """
__global__ void spills(volatile float* x) {
    float kept[160];
    _Pragma("unroll") for (int i = 0; i < 160; i++) kept[i] = x[i];
    _Pragma("unroll") for (int i = 0; i < 160; i++) x[i] = kept[159 - i];
}
"""


def sized(name, body, workgroup=256):
    bounds = f"__attribute__((amdgpu_flat_work_group_size(1, {workgroup})))"
    return f'extern "C" __global__ {bounds} void {name}(int* x) {{ {body} }}\n'


def lds(size):
    return f"__shared__ volatile char tile[{size}]; tile[x[0]] = 1; x[1] = tile[x[2]];"


def ladder(target):
    """Kernels on both sides of the steps at which occupancy falls."""
    registers = [f"v{n - 1}" for n in (24, 25, 41, 64, 65, 73, 96, 97, 121, 128, 129, 169, 193, 256)]
    registers += ["s73", "s83", "s99"] + ["a100"] * (target in ("gfx908", "gfx90a", "gfx942", "gfx950"))
    source = "".join(sized(name, f'asm volatile("" ::: "{name}");') for name in registers)
    shapes = ((4096, 64), (10000, 256), (20000, 128), (40000, 256), (65536, 1024), (65536, 64))
    return source + "".join(sized(f"lds{size}_{group}", lds(size), group) for size, group in shapes) + SPILLS


@pytest.mark.parametrize(
    "target",
    [
        *("gfx942", "gfx950", "gfx1100"),
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in ("gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1030", "gfx1102", "gfx1151", "gfx1201")
        ),
    ],
)
def test_resources_are_the_compilers(shop, tmp_path, target):
    flags = "-x hip -nogpuinc -nogpulib -O1 --offload-device-only -Rpass-analysis=kernel-resource-usage -c -".split()  # noqa: SIM905
    source = f"{PRELUDE}#ifdef __HIP_DEVICE_COMPILE__\n{ladder(target)}#endif"
    remarks = run(shop.bin / "clang++", *flags, f"--offload-arch={target}", "-o", tmp_path / "k", input=source).stderr
    expected = {
        block.split()[0]: {key: int(re.search(rf"{label}: (\d+)", block)[1]) for key, label in REMARKS.items()}
        for block in remarks.split("Function Name: ")[1:]
    }
    rows = audit(tmp_path / "k").resources()
    assert len(expected) > 20
    assert {row["symbol"]: {key: row[key] for key in REMARKS} for row in rows} == expected
    assert {row["wavefront"] for row in rows} == {32 if target.startswith("gfx1") else 64}


def test_the_worst_come_first_and_demangled(shop, tmp_path):
    source = kernels(*(f"k{n}" for n in range(9))) + sized("hungry", lds(60000)) + SPILLS
    path = put(tmp_path / "k.co", shop.bundle(source, "gfx90a", "gfx942"))
    report = audit(path, kernels=2)
    assert [row["name"] for row in report.resources()] == ["spills(float volatile*)", "hungry"]
    assert (report.files[0].kernels, len(report.files[0].worst)) == (11, 2)
    assert report.ok and "in 1 of the kernels" in said(report, "register-spills")


def test_resources_are_for_the_card_that_is_asked_about(shop, tmp_path):
    path = put(tmp_path / "k.co", shop.bundle(kernels("a"), "gfx1030", "gfx942", "gfx950"))
    assert [audit(path, gfx).resources()[0]["target"] for gfx in (None, Target("gfx1030"))] == ["gfx942", "gfx1030"]


def test_lds_over_the_cards_limit(shop, tmp_path):
    code = bytearray(shop.code_object(sized("tiled", lds(100000)), "gfx950"))
    assert audit(put(tmp_path / "k.co", bytes(code))).findings == ()
    # The compiler refuses to make this, as hand-written assembly and Triton can.
    code[48] = 0x4C
    for gfx in (None, Target("gfx942")):
        report = audit(put(tmp_path / "k.co", bytes(code)), gfx)
        assert problems(report) == ["error lds-over-limit"]
        assert re.search("tiled .* 100000 .* gfx942 has 65536", said(report, "lds-over-limit"))
        assert report.resources()[0]["occupancy"] == 0
    entries = {"hipv4-gfx90a": shop.code_object(kernels("a"), "gfx90a"), "hipv4-gfx942": bytes(code)}
    assert problems(audit(put(tmp_path / "two.co", plain_bundle(entries)))) == ["error lds-over-limit"]
