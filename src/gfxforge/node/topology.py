"""The GPUs that the kernel driver lists."""

import errno
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.matrix import Target

NODES = "sys/class/kfd/kfd/topology/nodes"
MAX_FILE_BYTES = 2**20

# The graphics of desktop and laptop processors. MI300A shares its package with a CPU too, and is meant to be used.
_INTEGRATED = re.compile(r"gfx(902|909|90c|1013|103[3567]|1103|115\d)")
_INSTINCT = re.compile(r"gfx(908|90a|9[45]\d|125\d)")
# Some builds of the firmware add flags above its version.
_FIRMWARE_BITS = 0x7FF


@dataclass(frozen=True)
class Gpu:
    """A card, or one partition of a card."""

    node: int
    target: Target | None = None  # None where the driver does not say
    compute_units: int = 0
    render_minor: int | None = None
    unique_id: int = 0
    card: object = None  # equal for the partitions of one card
    partitions: int = 1
    denied: bool = False  # by the cgroup, which then hides everything else about it
    damaged: bool = False
    wavefront: int = 0
    lds_bytes: int = 0
    states_cwsr_size: bool = False
    firmware: int = 0  # of the MEC, which runs the compute queues
    domain: int = 0
    location: int = 0  # on the PCI bus

    @property
    def name(self) -> str:
        return str(self.target or "unknown")

    @property
    def uuid(self) -> str | None:
        return f"GPU-{self.unique_id:016x}" if self.unique_id else None

    @property
    def integrated(self) -> bool:
        return bool(_INTEGRATED.fullmatch(self.name))

    @property
    def instinct(self) -> bool:
        return bool(_INSTINCT.fullmatch(self.name))

    @property
    def address(self) -> str | None:
        """As lspci and sysfs spell it. A partition has its card's."""
        bus, slot, function = self.location >> 8, self.location >> 3 & 31, self.location & 7
        return (
            f"{self.domain:04x}:{bus:02x}:{slot:02x}.{function if self.partitions == 1 else 0}"
            if self.location
            else None
        )

    @property
    def render_node(self) -> str | None:
        return None if self.render_minor is None else f"dev/dri/renderD{self.render_minor}"


def target_of(major: int, minor: int, stepping: int) -> Target | None:
    try:
        return Target.parse(f"gfx{major}{minor:x}{stepping:x}") if max(minor, stepping) < 16 else None
    except InputError:
        return None


def read_small(path: Path) -> str:
    """The text of a file of the kernel's, or of a copy of one."""
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, "not a file", str(path))
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_FILE_BYTES)


def numbers_in(properties: str) -> dict[str, int]:
    pairs = re.findall(r"^\s*(\w+)[ \t]+([0-9]{1,20})[ \t]*$", properties, re.MULTILINE)
    return {key: int(value) for key, value in pairs}


def read_gpus(root: Path) -> list[Gpu] | None:
    """In the runtime's order. None when there is no driver."""
    if not (root / NODES).is_dir():
        return None
    numbers = sorted(int(node.name) for node in (root / NODES).iterdir() if re.fullmatch(r"[0-9]{1,9}", node.name))
    gpus = [gpu for number in numbers if (gpu := _read_node(root, number))]
    sizes = Counter(gpu.card for gpu in gpus)
    return [replace(gpu, partitions=sizes[gpu.card]) if gpu.card else gpu for gpu in gpus]


def _read_node(root: Path, number: int) -> Gpu | None:
    try:
        text = read_small(root / NODES / str(number) / "properties")
    except PermissionError:  # no CPU node is ever denied
        return Gpu(number, denied=True)
    except OSError:
        return Gpu(number, damaged=True)
    values = numbers_in(text)
    if "simd_count" not in values:
        return None if values.get("cpu_cores_count") else Gpu(number, damaged=True)
    if not values["simd_count"]:
        return None
    version = values.get("gfx_target_version", 0)
    # A partition's number is in the function bits of its PCI address.
    address = (values.get("domain"), values["location_id"] >> 3) if values.get("location_id") else None
    return Gpu(
        number,
        target_of(version // 10000, version // 100 % 100, version % 100),
        compute_units=values["simd_count"] // (values.get("simd_per_cu") or (2 if version >= 100000 else 4)),
        render_minor=values.get("drm_render_minor") or None,
        unique_id=values.get("unique_id", 0),
        card=values.get("unique_id") or address,
        wavefront=values.get("wave_front_size") or (32 if version >= 100000 else 64),
        lds_bytes=(values.get("lds_size_in_kb") or 64) * 1024,
        states_cwsr_size="cwsr_size" in values,
        firmware=values.get("fw_version", 0) & _FIRMWARE_BITS,
        domain=values.get("domain", 0),
        location=values.get("location_id", 0),
    )
