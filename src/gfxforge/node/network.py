"""Rules for the network between a job's nodes."""

from collections.abc import Iterator

from gfxforge.audit.package import release
from gfxforge.core.findings import Finding
from gfxforge.node.machine import Machine

_NODE_COUNTS = ("SLURM_JOB_NUM_NODES", "SLURM_NNODES", "FLUX_JOB_NNODES", "PBS_NUM_NODES")
_SLINGSHOT_FILES = ("dev/cxi[0-9]*", "sys/class/cxi/*", "sys/class/cxi_user/*", "sys/class/net/hsn[0-9]*")
_MONITOR = "FI_MR_CACHE_MONITOR"


def job_nodes(machine: Machine) -> int:
    return max((count for name in _NODE_COUNTS for count in release(machine.environ.get(name, ""))), default=1)


def slingshot(machine: Machine) -> Iterator[Finding]:
    environ, nodes = machine.environ, job_nodes(machine)
    named = "SLINGSHOT_VNIS" in environ or "cxi" in environ.get("FI_PROVIDER", "").split(",")
    if nodes < 2 or not (named or any(any(machine.root.glob(pattern)) for pattern in _SLINGSHOT_FILES)):
        return
    if environ.get(_MONITOR, "") in ("", "memhooks") and environ.get("FI_MR_CACHE_MAX_COUNT") != "0":
        yield Finding.warning(
            "slingshot-monitor",
            f"this job spans {nodes} Slingshot nodes, and {_MONITOR} is {environ.get(_MONITOR) or 'unset'}: "
            "RCCL can hang under libfabric's default monitor, memhooks.",
            f"export {_MONITOR}=userfaultfd  # or kdreg2 where the site's guide says so, as Frontier's does",
        )


RULES = (slingshot,)
