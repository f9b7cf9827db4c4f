"""Rules for the driver, the device files and the masks."""

import grp
import os
import shlex
import stat
from collections.abc import Iterator

from gfxforge import matrix
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.machine import Machine, can_pass_for
from gfxforge.node.masks import CUDA, HIP, ROCR
from gfxforge.node.topology import NODES, Gpu

_CONTAINER_FLAGS = (
    "docker run --device=/dev/kfd --device=/dev/dri --group-add video --security-opt seccomp=unconfined IMAGE\n"
    "apptainer exec --bind /dev/kfd,/dev/dri IMAGE COMMAND"
)
_ASK_SLURM = "srun --gpus=1 gfxforge doctor"


def _amd_card_on_bus(machine: Machine) -> bool:
    folders = (path.relative_to(machine.root) for path in machine.root.glob("sys/bus/pci/devices/*"))
    # Classes 03 and 12 are display controllers and accelerators.
    return any(
        machine.text(f"{folder}/vendor") == "0x1002" and machine.text(f"{folder}/class")[:4] in ("0x03", "0x12")
        for folder in folders
    )


def driver(machine: Machine) -> Iterator[Finding]:
    elsewhere = f"{_ASK_SLURM}  # on a cluster, ask a GPU node\ngfxforge emulate --gfx gfx942 -- COMMAND  # with no GPU"
    if machine.topology is None and _amd_card_on_bus(machine):
        message = "there is an AMD GPU on the PCI bus, and the amdgpu driver is not loaded."
        yield Finding.error("no-driver", message, "sudo modprobe amdgpu  # on the host, if this is a container")
    elif machine.topology is None:
        yield Finding.error("no-driver", f"the amdgpu driver is not loaded: there is no /{NODES}.", elsewhere)
    elif not machine.gpus:
        fix = "sudo dmesg | grep -iE 'amdgpu|kfd'" if _amd_card_on_bus(machine) else elsewhere
        yield Finding.error("no-gpu", "the amdgpu driver lists no GPU.", fix)
    elif not machine.allowed:
        fix = f"{_ASK_SLURM}  # a job gets the GPUs that it asks for\n{_CONTAINER_FLAGS}"
        yield Finding.error("gpus-denied", f"this process's cgroup denies it every GPU ({len(machine.gpus)}).", fix)
    if unknown := [gpu.node for gpu in machine.topology or () if not gpu.target and not gpu.denied]:
        message = f"the driver's topology does not say what node {some(unknown)} is."
        yield Finding.warning("unknown-gpu", message, f"cat /{NODES}/{unknown[0]}/properties  # an old driver omits it")


def missing_devices(machine: Machine) -> Iterator[Finding]:
    where = "this container was not given" if machine.in_container else "there is no"
    if machine.allowed and not machine.has("dev/kfd"):
        yield Finding.error("no-kfd", f"the driver lists a GPU, and {where} /dev/kfd.", _CONTAINER_FLAGS)
    if absent := [gpu for gpu in machine.allowed if gpu.render_node and not machine.has(gpu.render_node)]:
        message = f"{where} {some(f'/{gpu.render_node}' for gpu in absent)}, so the runtime cannot use that GPU."
        if len(absent) == len(machine.allowed):
            yield Finding.error("no-render-node", message, _CONTAINER_FLAGS)
        else:  # giving a container some of the GPUs is usual
            yield Finding("no-render-node", "note" if machine.in_container else "warning", message, _CONTAINER_FLAGS)


def _mode_allows(status: os.stat_result) -> bool:
    ours = status.st_gid in (os.getegid(), *os.getgroups())
    shift = 6 if status.st_uid == os.geteuid() else 3 if ours else 0
    return status.st_mode >> shift & 0o6 == 0o6


def _group_name(machine: Machine, number: int) -> str:
    for line in machine.text("etc/group").splitlines():
        if line.split(":")[2:3] == [str(number)]:
            return line.partition(":")[0]
    try:
        return grp.getgrgid(number).gr_name
    except KeyError:
        return str(number)


def permissions(machine: Machine) -> Iterator[Finding]:
    refused: dict[tuple[int, int, bool], list[str]] = {}
    for name in ("dev/kfd", *(gpu.render_node for gpu in machine.numbered)) if machine.numbered else ():
        if name and machine.has(name):
            status = (machine.root / name).stat()
            # For a device, the kernel's answer takes in ACLs and the cgroup. A copy of one has only its mode.
            real = stat.S_ISCHR(status.st_mode)
            if not (os.access(machine.root / name, os.R_OK | os.W_OK) if real else _mode_allows(status)):
                refused.setdefault((status.st_gid, status.st_mode & 0o777, _mode_allows(status)), []).append(f"/{name}")
    for (number, mode, by_mode), names in refused.items():
        group = _group_name(machine, number)
        if by_mode:
            cause, fix = "its mode allows it, so a cgroup denies it", f"{_ASK_SLURM}\n{_CONTAINER_FLAGS}"
        elif mode & 0o060 == 0o060 and number not in (os.getegid(), *os.getgroups()):
            cause = f"it has mode {mode:04o} and the group {group}, which this process is not in"
            fix = f'sudo usermod -aG {shlex.quote(group)} "$USER"  # then log in again\n'
            fix += f"docker run --group-add {number} --device=/dev/kfd --device=/dev/dri IMAGE"
        else:
            cause, fix = f"it has mode {mode:04o} and the group {group}", f"sudo chmod 0660 {' '.join(names)}"
        yield Finding.error("device-not-permitted", f"{some(names)} cannot be opened: {cause}.", fix)


def masks(machine: Machine) -> Iterator[Finding]:
    if not machine.numbered:
        return
    if machine.masks and not machine.visible:
        first, last = machine.masks[0], machine.masks[-1]
        if first.kept:
            yield Finding.error(
                "no-visible-gpu",
                f"the masks stack, and no GPU is left: {first} leaves {len(first.kept)}, "
                f"which {last} then numbers from 0.",
                f"unset {HIP} {CUDA}  # under Slurm, Flags=amd_gpu_env in gres.conf sets ROCr's alone",
            )
        else:
            message = f"{first} hides every GPU; there are {first.offered}, numbered from 0."
            yield Finding.error("no-visible-gpu", message, f"unset {first.variable}")
        return
    for mask in machine.masks:
        if mask.stopped_at is not None:
            yield Finding.warning(
                "bad-mask",
                f"{mask} ends at {mask.stopped_at!r}, which names no further GPU of the {mask.offered} "
                f"that it chooses among, and leaves {len(mask.kept)}.",
                only(machine, list(machine.masks[0].kept)),
            )
    if "GPU_DEVICE_ORDINAL" in machine.environ and not machine.masks:
        ordinal = machine.environ["GPU_DEVICE_ORDINAL"]
        message = "HIP ignores GPU_DEVICE_ORDINAL, so every GPU is visible."
        yield Finding.note("bad-mask", message, f"export {ROCR}={shlex.quote(ordinal)}")


def only(machine: Machine, gpus: list[Gpu]) -> str:
    """The commands that leave just `gpus` visible."""
    others = [variable for variable in (HIP, CUDA) if variable in machine.environ]
    indexes = ",".join(str(machine.numbered.index(gpu)) for gpu in gpus)
    return f"export {ROCR}={indexes}" + (f"; unset {' '.join(others)}" if others else "")


def integrated_first(machine: Machine) -> Iterator[Finding]:
    discrete = [gpu for gpu in machine.visible if not gpu.integrated]
    if discrete and machine.visible[0].integrated:
        message = f"device 0, which PyTorch uses, is the integrated {machine.visible[0].name}, not {discrete[0].name}."
        yield Finding.warning("integrated-gpu-first", message, only(machine, discrete))


def override(machine: Machine) -> Iterator[Finding]:
    for gpu in machine.visible:
        if not gpu.target or not (setting := machine.override(gpu)):
            continue
        variable, other = setting
        stated, fix = f"{variable}={machine.environ[variable]}", f"unset {variable}"
        if other is None:
            yield Finding.error("gfx-override", f"{stated} is not a version such as 11.0.0.", fix)
        elif not can_pass_for(gpu.target, other):
            message = f"{stated} gives a {gpu.name} the code of {other}, which it cannot run."
            yield Finding.error("gfx-override", message, fix)
        elif other != gpu.target:
            yield Finding.note("gfx-override", f"{stated} gives a {gpu.name} the code of its relative {other}.", fix)


def strix_halo(machine: Machine) -> Iterator[Finding]:
    """gfx1151 has more registers than its family. The drivers that know this state the size to save them in."""
    if any(gpu.name == "gfx1151" and not gpu.states_cwsr_size for gpu in machine.visible):
        yield Finding.warning(
            "old-driver",
            "the driver states no cwsr_size for gfx1151, so it is too old for this card: kernels can hang or fault.",
            "Update to Linux 6.18.4 or later, or to a distribution's kernel that has its amdkfd fixes.",
        )


def not_in_matrix(machine: Machine) -> Iterator[Finding]:
    gpus = [gpu for gpu in machine.visible if not gpu.integrated] or machine.visible
    cards = {target.processor: gpu for gpu in gpus if (target := machine.runs(gpu))}
    known = matrix.load() if cards else None
    for name, gpu in cards.items():
        if known and name not in known.architectures:
            entry = f'{{wavefront: {gpu.wavefront}, lds_bytes: {gpu.lds_bytes}, min_rocm: "{known.stack().rocm}"}}'
            yield Finding.note(
                "not-in-matrix",
                f"this node has {name}, which the matrix lacks, so gfxforge cannot yet build or install for it.",
                f"# Add this to ./matrix.yaml:\nversion: 1\narchitectures:\n  {name}: {entry}",
            )


RULES = (driver, missing_devices, permissions, masks, integrated_first, override, strix_halo, not_in_matrix)
