"""Whether what a command is about to write fits on the disks and within the quotas."""

import ctypes
import errno
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gfxforge.core.errors import DiskFullError

SWITCH = "GFXFORGE_SPACE_CHECK"

# These reserve blocks without writing them. GPFS and tmpfs would fill them with zeros.
_RESERVING = ("ext4", "xfs", "btrfs", "lustre", "nfs4")


def amount(size: float) -> str:
    unit, scale = next((pair for pair in (("GiB", 2**30), ("MiB", 2**20)) if size >= pair[1]), ("KiB", 2**10))
    return f"{size / scale:.1f} {unit}"


def nearest(path: Path) -> Path:
    """`path`, or else the closest folder above it that exists."""
    return next(folder for folder in (path.absolute(), *path.absolute().parents) if os.access(folder, os.F_OK))


def same_disk(first: Path, second: Path) -> bool:
    return nearest(first).stat().st_dev == nearest(second).stat().st_dev


def require(needs: Iterable[tuple[Path, int]]) -> None:
    """`needs` has the bytes to be written in each place. Those on one file system add up."""
    if os.environ.get(SWITCH) == "0":
        return
    disks: dict[int, dict[Path, int]] = {}
    for place, size in needs:
        if size:
            on_disk = disks.setdefault(nearest(place).stat().st_dev, {})
            on_disk[place] = on_disk.get(place, 0) + size
    for places in disks.values():
        total, usage = sum(places.values()), shutil.disk_usage(nearest(next(iter(places))))
        where = " and ".join(map(str, places))
        if usage.total and total > usage.free:  # some FUSE file systems state no size at all
            cause = f"the disk is full before this would end: it needs {amount(total)} for {where}, and "
            raise _too_little(f"{cause}{amount(usage.free)} are free.")
        # Each place may count against the quota of another group or project.
        for folder, size in _by_group(places).items():
            if _over_quota(folder, size):
                cause = "the disk quota is used up before this would end"
                raise _too_little(f"{cause}: it needs {amount(size)} in {folder}, of {amount(total)} for {where}.")


def _too_little(message: str) -> DiskFullError:
    return DiskFullError(
        message,
        "Free some space (`gfxforge cache --clean`), or put the output, the channel and GFXFORGE_CACHE on a larger "
        f"disk.\nThe sizes of what is still to be downloaded are estimates: {SWITCH}=0 goes on regardless.",
    )


def _by_group(places: dict[Path, int]) -> dict[Path, int]:
    first: dict[int, Path] = {}
    sizes: dict[Path, int] = {}
    for place, size in places.items():
        folder = first.setdefault(nearest(place).stat().st_gid, nearest(place))
        sizes[folder] = sizes.get(folder, 0) + size
    return sizes


def _over_quota(folder: Path, size: int) -> bool:
    """Every file system has its own way to read a quota, so this asks it to reserve the room, for a moment."""
    with suppress(OSError):
        if _file_system(folder) in _RESERVING:
            with tempfile.TemporaryFile(dir=folder) as file:
                return _reserve(file.fileno(), size) == errno.EDQUOT
    return False


def _reserve(descriptor: int, size: int) -> int:
    """The error's number, or 0. os.posix_fallocate would write to every block where nothing can be reserved."""
    libc = ctypes.CDLL(None, use_errno=True)
    return ctypes.get_errno() if libc.fallocate(descriptor, 0, ctypes.c_int64(0), ctypes.c_int64(size)) else 0


def _file_system(folder: Path) -> str:
    device = folder.stat().st_dev
    for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        if line.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return line.partition(" - ")[2].split()[0]
    return ""
