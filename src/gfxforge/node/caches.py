"""Rules for the caches in which MIOpen and PyTorch keep what they compile."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gfxforge.audit.binary import first_targets
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine

_MIOPEN = {"MIOPEN_USER_DB_PATH": ".config/miopen", "MIOPEN_CUSTOM_CACHE_DIR": ".cache/miopen"}
_LOCAL_MIOPEN = 'export MIOPEN_USER_DB_PATH="$(mktemp -d)"; export MIOPEN_CUSTOM_CACHE_DIR="$MIOPEN_USER_DB_PATH"'
_NETWORK = re.compile(r"nfs\d?|lustre|gpfs|beegfs|cifs|smb3|ceph|panfs|wekafs|fuse\.(sshfs|glusterfs)")


def _home(machine: Machine) -> Path:
    return Path(machine.environ.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111 (Path's raises with no home)


def _is_writable(folder: Path) -> bool:
    """Whether `folder` can be written to, or made."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.access(nearest, os.W_OK | os.X_OK) or not nearest.is_dir() or not nearest.stat().st_mode & 0o222:
        return False
    return all(os.access(database, os.W_OK) for database in folder.glob("*.u*db*"))


def _file_system(machine: Machine, folder: Path) -> str:
    kind, longest = "", -1
    for line in (machine.text("proc/mounts") or machine.text("proc/self/mounts")).splitlines():
        if len(fields := line.split()) > 2:
            point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[1])
            if len(point) >= longest and Path(os.path.realpath(folder)).is_relative_to(point):
                kind, longest = fields[2], len(point)
    return kind


def miopen(machine: Machine) -> Iterator[Finding]:
    environ = machine.environ
    folders = {
        name: Path(environ.get(name) or _home(machine) / default).absolute() for name, default in _MIOPEN.items()
    }
    if environ.get("MIOPEN_DISABLE_CACHE", "0").lower() not in ("", "0", "false", "off", "no"):
        del folders["MIOPEN_CUSTOM_CACHE_DIR"]
    if locked := [folder for folder in folders.values() if not _is_writable(folder)]:
        message = f"MIOpen cannot write to {some(locked)}, so the first convolution will fail."
        yield Finding.error("miopen-cache-unwritable", message, _LOCAL_MIOPEN)
    elif "SLURM_JOB_ID" in environ:
        kinds = {folder: _file_system(machine, folder) for folder in folders.values()}
        if shared := [f"{folder} ({kind})" for folder, kind in kinds.items() if _NETWORK.fullmatch(kind)]:
            message = f"MIOpen keeps its databases in {some(shared)}, where jobs that share them fail on their locks."
            yield Finding.warning("miopen-cache-shared", message, _LOCAL_MIOPEN)


def jit_cache(machine: Machine, installation: Installation | None) -> Iterator[Finding]:
    named = machine.environ.get("TORCH_EXTENSIONS_DIR")
    if not named and installation and installation.has("gfx-activation"):
        return  # it keeps a cache for each architecture
    folder = Path(named or Path(machine.environ.get("XDG_CACHE_HOME") or _home(machine) / ".cache", "torch_extensions"))
    cards = [target for gpu in machine.visible if (target := machine.runs(gpu))]
    for module in sorted(path for depth in ("*", "*/*") for path in folder.glob(f"{depth}/*.so")) if cards else ():
        built = first_targets(str(module))
        if built and not any(target.runs_on(card) for target in built for card in cards):
            yield Finding.warning(
                "stale-jit-cache",
                f"{module} was compiled for {some(built)}, not {some(cards)}, and may be loaded as it is.",
                f"rm -r {shlex.quote(str(module.parent))}",
            )
