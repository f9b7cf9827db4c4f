"""What keeps GPUs from working with the host and each other, each fault beside healthy twins."""

from pathlib import Path

import pytest

from gfxforge.node import doctor
from support.audit_inputs import in_site, prefix, problems, put, said
from support.nodes import MI210, MI300X, MI300X_CPX, MI350X, NODES, RAPHAEL, RX7900, node

OLD_MI300X = MI300X | {"fw_version": 176}


@pytest.fixture
def check(tmp_path):
    return lambda env=None, **environ: doctor(env, tmp_path, {"HOME": str(tmp_path / "home")} | environ)


@pytest.mark.parametrize(
    ("card", "firmware", "warned"),
    [
        (MI300X, 176, True),
        (MI300X, 177, False),
        (MI300X, 2**15 + 150, True),
        (MI300X, 2**15 + 177, False),
        (MI300X, 0, False),
        (MI350X, 23, True),
        (MI350X, 24, False),
        (MI210, 20, False),
    ],
)
def test_firmware_that_rccl_refuses(tmp_path, check, card, firmware, warned):
    node(tmp_path, *[card | {"fw_version": firmware}] * 2)
    assert problems(check()) == ["warning scratch-reclaim"] * warned
    assert ("export HSA_NO_SCRATCH_RECLAIM=1" in said(check(), "scratch-reclaim")) == warned
    assert check(HSA_NO_SCRATCH_RECLAIM="1").findings == ()
    assert problems(check(HSA_NO_SCRATCH_RECLAIM="true")) == problems(check())


@pytest.mark.parametrize("variable", ["SLURM_NTASKS", "SLURM_JOB_NUM_NODES", "WORLD_SIZE"])
def test_one_gpu_needs_rccl_only_as_one_rank_of_several(tmp_path, check, variable):
    node(tmp_path, OLD_MI300X, OLD_MI300X)
    assert check(ROCR_VISIBLE_DEVICES="0", **{variable: "1"}).findings == ()
    assert problems(check(ROCR_VISIBLE_DEVICES="0", **{variable: "2"})) == ["warning scratch-reclaim"]


@pytest.mark.parametrize(("hip", "warned"), [("6.3.42134-a9a80e791", True), ("6.4.43483", True), ("6.4.43484", False)])
def test_a_hip_that_rccl_refuses(tmp_path, check, hip, warned):
    node(tmp_path, *[MI300X | {"fw_version": 177}] * 2)
    env = prefix(tmp_path / "env", in_site({"torch/version.py": f"__version__ = '2.8.0'\nhip = '{hip}'\n"}))
    assert problems(check(env)) == ["warning scratch-reclaim"] * warned


def link(root, source, target, flags):
    text = f"type 2\nnode_from {source}\nnode_to {target}\nflags {flags}\n"
    put(root / NODES / f"{source}/io_links/{target}/properties", text)


@pytest.mark.parametrize(("flags", "warned"), [(13, True), (5, True), (9, True), (1, False), (3, False), (17, False)])
def test_a_card_with_no_pcie_atomics_is_named(tmp_path, check, flags, warned):
    node(tmp_path, RX7900, RX7900)
    link(tmp_path, 2, 0, 1)
    link(tmp_path, 2, 3, flags)
    link(tmp_path, 3, 1, flags)
    assert problems(check()) == ["warning no-pcie-atomics"] * warned
    assert ("host and gfx1100 at 0000:04:00.0:" in said(check(), "no-pcie-atomics")) == warned
    assert check(ROCR_VISIBLE_DEVICES="0").findings == ()


def test_an_integrated_gpu_needs_no_pcie_atomics(tmp_path, check):
    link(node(tmp_path, RX7900, RAPHAEL), 3, 0, 13)
    assert check().findings == ()


def behind_iommu(root, domain, arguments=""):
    (root / "sys/class/iommu/ivhd0").mkdir(parents=True)
    put(root / "proc/cmdline", f"BOOT_IMAGE=/vmlinuz ro {arguments}\n")
    for bus in (3, 4):
        group = root / f"sys/kernel/iommu_groups/{bus}"
        put(group / ("type" if domain else "reserved_regions"), f"{domain}\n")
        put(root / f"sys/bus/pci/devices/0000:0{bus}:00.0/iommu_group", Path(f"../../../../kernel/iommu_groups/{bus}"))


@pytest.mark.parametrize(
    ("card", "domain", "arguments", "warned"),
    [
        (MI210, "DMA", "", True),
        (MI300X, "DMA-FQ", "", True),
        (MI300X, "DMA-FQ", "iommu=pt mem_encrypt=on", True),
        (MI300X, "identity", "iommu=pt", False),
        (MI300X, "identity", "", False),
        (MI300X, None, "amd_iommu=on", True),
        (MI300X, None, "amd_iommu=on iommu=pt", False),
        (RX7900, "DMA-FQ", "", False),
    ],
)
def test_instinct_cards_behind_a_translating_iommu(tmp_path, check, card, domain, arguments, warned):
    assert doctor(None, node(tmp_path, card, card), {"HOME": str(tmp_path)}).findings == ()
    behind_iommu(tmp_path, domain, arguments)
    assert problems(check()) == ["warning iommu-not-passthrough"] * warned
    assert ("iommu=pt" in said(check(), "iommu-not-passthrough")) == warned


def test_the_partitions_of_one_card_reach_no_peer_unless_the_job_spans_nodes(tmp_path, check):
    behind_iommu(node(tmp_path, *(MI300X_CPX | {"location_id": 0x300 + part} for part in range(8))), "DMA")
    assert check().findings == ()
    assert problems(check(SLURM_JOB_NUM_NODES="2", ROCR_VISIBLE_DEVICES="5")) == ["warning iommu-not-passthrough"]
