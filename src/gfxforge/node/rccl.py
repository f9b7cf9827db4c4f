"""Rules for what RCCL asks of a node."""

from collections.abc import Iterator

from gfxforge.audit.package import release
from gfxforge.core.findings import Finding
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine
from gfxforge.node.network import job_nodes

_VARIABLE = "HSA_NO_SCRATCH_RECLAIM"
# The limits of RCCL's validHsaScratchEnvSetting.
_OLDEST_FIRMWARE = {"gfx942": 177, "gfx950": 24}
_OLDEST_HIP = (6, 4, 43484)
_RANK_COUNTS = ("SLURM_NTASKS", "WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")


def scratch_reclaim(machine: Machine, installation: Installation | None) -> Iterator[Finding]:
    # A launcher may show each rank one GPU.
    ranks = [count for name in _RANK_COUNTS for count in release(machine.environ.get(name, ""))]
    if machine.environ.get(_VARIABLE) == "1" or max(len(machine.visible), job_nodes(machine), *ranks) < 2:
        return
    hip = release(installation.torch.hip or "")[:3] if installation and installation.torch else ()
    for gpu in machine.visible:
        if not (oldest := _OLDEST_FIRMWARE.get(gpu.name)):
            continue
        if 0 < gpu.firmware < oldest:
            cause, cure = f"{gpu.name}'s MEC firmware is {gpu.firmware}, older than {oldest}", "the driver and firmware"
        elif hip and hip < _OLDEST_HIP[: len(hip)]:
            cause, cure = f"PyTorch's HIP is older than {'.'.join(map(str, _OLDEST_HIP))}", "PyTorch"
        else:
            continue
        yield Finding.warning(
            "scratch-reclaim",
            f"{cause}, and {_VARIABLE} is not 1: RCCL refuses to start, as ROCm 7.2's does, or runs slowly.",
            f"export {_VARIABLE}=1  # it holds on to GPU memory; or update {cure}",
        )
