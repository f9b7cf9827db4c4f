"""Rules for an environment on this node."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gfxforge.audit.binary import linking_only
from gfxforge.audit.libraries import ROCM_LIBRARY, SYSTEM_LIBRARY
from gfxforge.audit.loader import system_folders
from gfxforge.audit.package import release
from gfxforge.audit.rules.claims import placeholders
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.node.devices import only
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine

# AMD's driver releases, and the version that the kernel module of each states.
_MODULE_OF_RELEASE = {
    (6, 2): (6, 8, 5),
    (6, 3): (6, 10, 5),
    (6, 4): (6, 12, 12),
    (30, 10): (6, 14, 14),
    (30, 20): (6, 16, 6),
    (30, 30): (6, 16, 13),
}
_VIDEO_DRIVER = "radeonsi_drv_video.so"


def _install(machine: Machine) -> str:
    cards = [target for gpu in machine.visible if not gpu.integrated and (target := machine.runs(gpu))]
    return f"gfxforge install monai --prefix NEW_DIR --gfx {cards[0] if cards else 'auto'}"


def pytorch(machine: Machine, installation: Installation) -> Iterator[Finding]:
    torch, fix = installation.torch, _install(machine)
    if installation.has("gfx-emulator"):
        message = "the prefix has the emulator runtime, which never uses a GPU."
        yield Finding("emulator-runtime", "error" if machine.visible else "note", message, f"{fix} --runtime rocm")
    elif torch and torch.cuda and not torch.hip:
        yield Finding.error("cuda-pytorch", f"PyTorch {torch.version} is a CUDA build, and sees no AMD GPU.", fix)
    elif torch and not torch.hip:
        yield Finding.error("cpu-pytorch", f"PyTorch {torch.version} is a CPU build, and sees no GPU.", fix)
    elif not installation.prefix.is_environment:
        message = f"{installation.prefix.root} has no conda-meta or site-packages, so little in it was checked."
        yield Finding.warning("not-a-prefix", message, 'gfxforge doctor --prefix "$CONDA_PREFIX"')


def other_card(machine: Machine, installation: Installation) -> Iterator[Finding]:
    cards = {gpu: target for gpu in machine.visible or machine.allowed if (target := machine.runs(gpu))}
    if not cards:
        return
    builds = installation.builds
    served = {
        name: [gpu for gpu, card in cards.items() if any(target.runs_on(card) for target in built)]
        for name, built in builds.items()
    }
    if useless := [name for name, gpus in served.items() if not gpus]:
        listed = some(f"{name} ({some(builds[name], 8) or 'not installed'})" for name in useless)
        message = f"this node has {some(cards.values())}, and the prefix has no code for that in {listed}."
        yield Finding.error("wrong-card", message, _install(machine))
        return
    usable = [gpu for gpu in cards if all(gpu in gpus for gpus in served.values())]
    # An integrated GPU is idle unless it comes first, which has a finding of its own.
    if rest := [card for gpu, card in cards.items() if gpu not in usable and not gpu.integrated]:
        message = f"the prefix lacks code for {some(rest)}, one of the kinds of GPU here."
        fix = only(machine, usable) if usable and machine.visible else _install(machine)
        yield Finding.warning("wrong-card", message, fix)


def old_driver(machine: Machine, installation: Installation) -> Iterator[Finding]:
    stack, module = installation.stack, release(machine.driver or "")
    if not stack or not stack.min_driver or not module or installation.has("gfx-emulator"):
        return
    # A release that is newer than the table needs at least the table's last.
    known = [version for name, version in _MODULE_OF_RELEASE.items() if name <= release(stack.min_driver)]
    if known and module[:3] < known[-1][: len(module)]:
        yield Finding.error(
            "old-driver",
            f"the amdgpu module is {machine.driver}, and ROCm {stack.rocm} needs driver {stack.min_driver} "
            f"(module {'.'.join(map(str, known[-1]))}) or later.",
            f"sudo amdgpu-install --usecase=dkms  # from release {stack.min_driver} or later; or use an older --stack",
        )


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []


def _library_path(machine: Machine) -> dict[str, list[str]]:
    """The entries of LD_LIBRARY_PATH, each with the names in it."""
    entries = re.split("[:;]", machine.environ.get("LD_LIBRARY_PATH", ""))
    return {entry: _names_in(machine.root / entry.lstrip("/")) or _names_in(Path(entry)) for entry in entries if entry}


def shadowing_rocm(machine: Machine, installation: Installation | None) -> Iterator[Finding]:
    def is_foreign(path: str) -> bool:
        return not installation or not Path(os.path.realpath(path)).is_relative_to(installation.prefix.root)

    entries = _library_path(machine)
    # A folder that is not here may well be on the node that runs the job.
    rocm = {
        entry: [name for name in names if ROCM_LIBRARY.match(name)]
        for entry, names in entries.items()
        if is_foreign(entry) and (any(map(ROCM_LIBRARY.match, names)) or (not names and re.search(r"rocm\W\d", entry)))
    }
    own = {Path(path).name for path in installation.prefix.libraries} if installation and rocm else set()
    # An environment with no HIP runtime of its own needs the system's, in its own version.
    if installation and installation.rocm and not any(name.startswith("libamdhip64") for name in own):
        rocm = {entry: names for entry, names in rocm.items() if _version_at(machine, entry) != installation.rocm}
    if rocm:
        clashes = sorted({name for names in rocm.values() for name in names} & own)
        lost = f"the prefix's {some(clashes)}" if clashes else "an environment's own ROCm"
        rest = ":".join(entry for entry in entries if entry not in rocm)
        yield Finding(
            "rocm-shadowed",
            "error" if clashes else "warning",
            f"LD_LIBRARY_PATH has {some(rocm)}. It outranks RUNPATH, so that ROCm is loaded in place of {lost}.",
            f"export LD_LIBRARY_PATH={shlex.quote(rest)}" if rest else "unset LD_LIBRARY_PATH",
        )
    preloaded = re.split(r"[:\s]", machine.environ.get("LD_PRELOAD", ""))
    if foreign := [path for path in preloaded if "/libamdhip64" in path and is_foreign(path)]:
        message = f"LD_PRELOAD has {some(foreign)}, which is loaded in place of an environment's own HIP runtime."
        yield Finding.warning("rocm-shadowed", message, "unset LD_PRELOAD")


def _version_at(machine: Machine, entry: str) -> tuple[int, ...]:
    stated = machine.text(f"{entry.lstrip('/')}/../.info/version") or "".join(re.findall(r"rocm\W([\d.]+)", entry)[-1:])
    return release(stated)[:2]


def hipcim(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """hipCIM's slide reader is a plug-in, and without rocJPEG and VA-API it does not load at all."""
    prefix = installation.prefix
    named = any(package.name in ("hipcim", "amd-hipcim") and package.has_payload for package in installation.packages)
    inside = tuple(f"{folder}/cucim/" for folder in prefix.site_packages)
    if not named and not any(map(os.path.isdir, inside)):
        return
    ours = [path for path in prefix.libraries if path.startswith(inside) or "/librocjpeg.so" in path]
    needed = dict.fromkeys(["librocjpeg.so.1", *(name for path in ours for name in linking_only(path).elf.needed)])
    if not named and not any(map(ROCM_LIBRARY.match, list(needed)[1:])):
        return  # cuCIM itself
    system = [*map(Path, system_folders(machine.root)), machine.root / "opt/rocm/lib"]
    present = {Path(path).name for path in prefix.libraries}
    present.update(*map(_names_in, system), *_library_path(machine).values())
    present.update(linking_only(path).elf.soname or "" for path in prefix.libraries if "/torch/lib/" in path)
    drivers = [Path(folder) for folder in machine.environ.get("LIBVA_DRIVERS_PATH", "").split(":") if folder]
    drivers += [*(folder / "dri" for folder in system), *machine.root.glob("opt/amdgpu/lib*/**/dri")]
    present.update(*map(_names_in, drivers))
    if missing := [name for name in needed if name not in present and not SYSTEM_LIBRARY.match(name)]:
        message = f"hipCIM's slide reader cannot load without {some(missing, 8)}."
        yield Finding.error("hipcim-library", message, "sudo apt install rocjpeg libva2  # from AMD's ROCm repository")
    if not any(name.endswith(_VIDEO_DRIVER) for name in present):
        message = f"hipCIM's slide reader cannot load without an amdgpu VA-API driver ({_VIDEO_DRIVER})."
        yield Finding.error("hipcim-library", message, "sudo apt install mesa-amdgpu-va-drivers  # or mesa-va-drivers")


def placeholder(_: Machine, installation: Installation) -> Iterator[Finding]:
    return placeholders(installation.packages)


RULES = (pytorch, other_card, old_driver, hipcim, placeholder)
