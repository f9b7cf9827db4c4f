"""What a device is: an AMD GPU, an emulator of one, or NVIDIA's. A name proves nothing, as emulators borrow them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gfxforge.core.findings import Finding
from gfxforge.node.topology import read_gpus
from gfxforge.validate.environment import Device
from gfxforge.validate.suites import Backend

# AMD's rocjitsu answers for the driver, and may answer for /proc too. Its hooks for real cards have longer names.
_EMULATOR_LIBRARY = re.compile(r"librocjitsu(_kmd)?\.so")
_RUNTIME = re.compile(r"lib(amdhip64|hsa-runtime64)(-[0-9a-f]{8})?\.so")


def says_it_is_emulated(card: str | None) -> bool:
    return "emulat" in (card or "").lower()


def is_rocjitsu(library: str) -> bool:
    return bool(_EMULATOR_LIBRARY.match(Path(library).name))


def kernel_driver(device: Device, root: Path = Path("/")) -> str | None:
    """The device file through which the process that found `device` reaches a real GPU, if it holds one open."""
    stood_in_for = any(map(is_rocjitsu, device.libraries))
    if not device.hip or says_it_is_emulated(device.card) or stood_in_for:
        return None
    # WSL passes a card through as /dev/dxg, with no topology.
    files = ["dev/kfd"] if read_gpus(root) else ["dev/dxg"]
    return next((f"/{file}" for file in files if os.path.realpath(root / file) in device.device_files), None)


def backend_of(device: Device, root: Path = Path("/")) -> Backend:
    if device.card is None:
        return "none"
    if kernel_driver(device, root):
        return "hardware"
    return "emulator" if device.hip or says_it_is_emulated(device.card) else "cuda"


def runtime_of(device: Device) -> list[str]:
    return [library for library in device.libraries if _RUNTIME.match(Path(library).name)]


def remarks(device: Device, backend: Backend) -> Iterator[Finding]:
    if backend == "emulator" and not says_it_is_emulated(device.card):
        message = f"the process reaches {device.card} without the kernel's driver, so it counts as an emulator."
        yield Finding.note("no-kernel-driver", message, "On a real card, unset LD_PRELOAD and see gfxforge doctor.")
    if len(copies := [library for library in runtime_of(device) if "libamdhip64" in Path(library).name]) > 1:
        message = f"the process loaded {' and '.join(copies)}, and two HIP runtimes share no memory or streams."
        yield Finding.warning("two-runtimes", message, "Take the other ROCm out of LD_LIBRARY_PATH and LD_PRELOAD.")
