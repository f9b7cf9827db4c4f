"""A node as one process sees it: its GPUs, and its variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gfxforge.audit.loader import system_folders
from gfxforge.core.errors import InputError
from gfxforge.matrix import Target
from gfxforge.matrix.target import GENERIC_PROCESSORS
from gfxforge.node.masks import Mask, apply_masks
from gfxforge.node.topology import Gpu, read_gpus, read_small, target_of

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


@dataclass(frozen=True)
class Machine:
    root: Path
    environ: Mapping[str, str]

    def __post_init__(self) -> None:
        if not self.root.is_dir():
            raise InputError(f"{self.root} is not a directory.", "Name the folder that holds the node's sys and dev.")

    def text(self, relative: str) -> str:
        try:
            return read_small(self.root / relative).strip()
        except OSError:
            return ""

    def has(self, relative: str | None) -> bool:
        return relative is not None and os.path.exists(self.root / relative)  # noqa: PTH110 (Path's raises on EACCES)

    def names_at(self, folder: str) -> list[str]:
        """What is in a folder that a variable names: the node's, or else this machine's."""
        return names_in(self.root / folder.lstrip("/")) or names_in(Path(folder))

    @cached_property
    def library_path(self) -> dict[str, list[str]]:
        """The entries of LD_LIBRARY_PATH, each with the names in it."""
        entries = re.split("[:;]", self.environ.get("LD_LIBRARY_PATH", ""))
        return {entry: self.names_at(entry) for entry in entries if entry}

    @property
    def library_folders(self) -> list[Path]:
        return list(map(Path, system_folders(self.root)))

    @cached_property
    def libraries(self) -> set[str]:
        """The names that the loader finds with no run path."""
        return set().union(*map(names_in, self.library_folders), *self.library_path.values())

    @cached_property
    def topology(self) -> list[Gpu] | None:
        return read_gpus(self.root)

    @property
    def gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.topology or () if not gpu.damaged]

    @property
    def allowed(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if not gpu.denied]

    @cached_property
    def numbered(self) -> list[Gpu]:
        """What the first mask chooses among. ROCr passes over a GPU whose render node a container was not given.

        With no render node at all, that is the fault to report, and the masks are judged as if it were mended.
        """
        return [gpu for gpu in self.allowed if self.has(gpu.render_node)] or self.allowed

    @cached_property
    def masks(self) -> list[Mask]:
        return apply_masks(self.numbered, self.environ)

    @property
    def visible(self) -> list[Gpu]:
        return list(self.masks[-1].kept) if self.masks else self.numbered

    @property
    def driver(self) -> str | None:
        """The version of AMD's own kernel module. The one that comes with Linux states none."""
        return self.text("sys/module/amdgpu/version")[:40] or None

    @property
    def in_container(self) -> bool:
        marked = any(map(self.has, (".dockerenv", "run/.containerenv", ".singularity.d")))
        return marked or "APPTAINER_CONTAINER" in self.environ or "SINGULARITY_CONTAINER" in self.environ

    def override(self, gpu: Gpu) -> tuple[str, Target | None] | None:
        """The variable that makes `gpu` pass for another processor, and that processor (None if it is no version)."""
        for variable in (f"{OVERRIDE}_{gpu.node}", OVERRIDE):
            if variable in self.environ:
                match = re.fullmatch(r"\s*([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{1,2})", self.environ[variable])
                return variable, target_of(*map(int, match.groups())) if match else None
        return None

    def mode_of(self, target: Target) -> Target:
        """`target` as the runtime will start it. Only the gfx9 family can replay page faults."""
        replays = self.environ.get("HSA_XNACK") == "1" and target.processor.startswith("gfx9")
        return replace(target, xnack=True) if replays else target

    def runs(self, gpu: Gpu) -> Target | None:
        """The target whose code `gpu` will be given."""
        _, other = self.override(gpu) or (None, None)
        return other if other and gpu.target and can_pass_for(gpu.target, other) else gpu.target


def names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []


def can_pass_for(card: Target, other: Target) -> bool:
    """Radeon processors of one family run each other's code well enough. No two Instinct ones do."""
    families = (members for name, members in GENERIC_PROCESSORS.items() if name != "gfx9-4-generic")
    return card == other or any({card.processor, other.processor} <= set(members) for members in families)


def visible_gpus(root: Path = Path("/"), environ: Mapping[str, str] = os.environ) -> list[Gpu]:
    """The GPUs that a HIP program started here would see, in its order."""
    return Machine(root, environ).visible


def detect_target(root: Path = Path("/"), environ: Mapping[str, str] = os.environ) -> Target:
    """What `--gfx auto` stands for."""
    machine = Machine(root, environ)
    kinds = list(dict.fromkeys(map(machine.runs, machine.visible)))
    if len(kinds) == 1 and kinds[0]:
        return kinds[0]
    named = [str(kind) for kind in kinds if kind]
    if len(named) > 1:
        raise InputError(
            f"--gfx auto cannot choose: there are several kinds of GPU here ({', '.join(named)}).",
            f"Choose one: {' or '.join(f'--gfx {name}' for name in named)}.",
        )
    cause = "the driver does not name the GPU's architecture" if kinds else "no AMD GPU is visible here"
    raise InputError(
        f"--gfx auto cannot choose: {cause}.",
        "Name the card that the job will run on, such as --gfx gfx942 or --gfx MI300X. `gfxforge doctor` says more.",
    )
