"""Rules for the bus between the GPUs and the host."""

import re
from collections.abc import Iterator

from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.machine import Machine, names_in
from gfxforge.node.network import job_nodes
from gfxforge.node.topology import NODES, Gpu, numbers_in

_NO_ATOMICS = 1 << 2 | 1 << 3  # CRAT_IOLINK_FLAGS_NO_ATOMICS_32_BIT and _64_BIT, in the kernel's kfd_crat.h
_UNTRANSLATED = re.compile(r"(?<!\S)(iommu=(\S*,)?(pt|off)|iommu\.passthrough=(1|on|y)|(amd|intel)_iommu=off)\b")


def _named(gpu: Gpu) -> str:
    return f"{gpu.name} at {gpu.address}" if gpu.address else f"{gpu.name} (node {gpu.node})"


def _lacks_atomics(machine: Machine, gpu: Gpu) -> bool:
    """By its link to a CPU. A link to another GPU may bear the flags for that one's sake."""
    folder, gpus = f"{NODES}/{gpu.node}/io_links", {other.node for other in machine.topology or ()}
    links = (numbers_in(machine.text(f"{folder}/{name}/properties")) for name in names_in(machine.root / folder))
    return any(link.get("flags", 0) & _NO_ATOMICS and link.get("node_to") not in gpus for link in links)


def atomics(machine: Machine) -> Iterator[Finding]:
    # An integrated GPU has a path of its own, though older kernels flag it.
    if lacking := [gpu for gpu in machine.visible if not gpu.integrated and _lacks_atomics(machine, gpu)]:
        yield Finding.warning(
            "no-pcie-atomics",
            f"there are no PCIe atomics between the host and {some(map(_named, lacking), 8)}: "
            "kernels that call the host, such as RCCL's and any with printf or assert, can fail to launch.",
            "Move the card to a slot that is wired to the CPU, not the chipset. In a virtual machine, have the "
            "hypervisor pass PCIe AtomicOps through.",
        )


def _is_translated(machine: Machine, gpu: Gpu) -> bool:
    device = f"sys/bus/pci/devices/{gpu.address}"
    if domain := machine.text(f"{device}/iommu_group/type"):
        return domain.startswith("DMA")  # or DMA-FQ; passthrough is "identity"
    if machine.has(device) and not machine.has(f"{device}/iommu_group"):
        return False
    # Older kernels do not state a group's type, and then only their command line tells.
    arguments = machine.text("proc/cmdline")
    return bool(arguments and names_in(machine.root / "sys/class/iommu") and not _UNTRANSLATED.search(arguments))


def iommu(machine: Machine) -> Iterator[Finding]:
    """AMD asks for passthrough with Instinct cards only: Radeon cards need translation to reach each other."""
    cards = {gpu.card or gpu.node: gpu for gpu in machine.allowed if gpu.instinct}
    if len(cards) < 2 and job_nodes(machine) < 2:
        return
    if translated := [gpu for gpu in machine.visible if gpu.instinct and _is_translated(machine, gpu)]:
        fix = "Add iommu=pt to the kernel's command line (GRUB_CMDLINE_LINUX in /etc/default/grub), and reboot."
        if "iommu=pt" in machine.text("proc/cmdline").split():
            fix = "sudo dmesg | grep -i iommu  # the kernel has iommu=pt, and something overrides it"
        message = (
            f"the IOMMU translates addresses for {some(map(_named, translated))}, so work on several GPUs can hang."
        )
        yield Finding.warning("iommu-not-passthrough", message, fix)


RULES = (atomics, iommu)
