"""The variables that hide GPUs, applied as ROCr and HIP apply them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gfxforge.node.topology import Gpu

ROCR = "ROCR_VISIBLE_DEVICES"
HIP = "HIP_VISIBLE_DEVICES"
CUDA = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Mask:
    variable: str
    value: str
    offered: int  # how many GPUs it chose among
    kept: tuple[Gpu, ...]
    stopped_at: str | None  # the item that ended the list early

    def __str__(self) -> str:
        return f"{self.variable}={self.value}"


def apply_masks(gpus: Sequence[Gpu], environ: Mapping[str, str]) -> list[Mask]:
    """The masks in force, in order. Each numbers from 0 what the last one left."""
    masks = []
    for variable in (ROCR, HIP if HIP in environ else CUDA):
        if variable in environ:
            masks.append(_apply(variable, environ[variable], gpus))
            gpus = masks[-1].kept
    return masks


def _apply(variable: str, value: str, gpus: Sequence[Gpu]) -> Mask:
    kept: list[int] = []
    stopped_at = None
    for item in value.removesuffix(",").split(",") if value else ():
        index = _rocr_index(item, gpus) if variable == ROCR else _hip_index(item, gpus)
        # HIP passes over a repeated item, where ROCr stops.
        if index is None or index >= len(gpus) or (variable == ROCR and index in kept):
            stopped_at = item
            break
        kept += [] if index in kept else [index]
    return Mask(variable, value, len(gpus), tuple(gpus[index] for index in kept), stopped_at)


def _with_uuid(start: str, gpus: Sequence[Gpu]) -> list[int]:
    return [index for index, gpu in enumerate(gpus) if gpu.uuid and gpu.uuid.startswith(start)]


def _rocr_index(item: str, gpus: Sequence[Gpu]) -> int | None:
    item = item.strip().lower()
    if item.startswith("gpu-") and item[4:]:
        matches = _with_uuid(f"GPU-{item[4:]}", gpus)
        return matches[0] if len(matches) == 1 else None
    for pattern, base in (r"\+?0x[0-9a-f]{1,8}", 16), (r"\+?0[0-7]{0,9}", 8), (r"\+?[1-9][0-9]{0,8}", 10):  # strtol's
        if re.fullmatch(pattern, item):
            return int(item, base)
    return None


def _hip_index(item: str, gpus: Sequence[Gpu]) -> int | None:
    if item.startswith("GPU-"):
        return next(iter(_with_uuid(item, gpus)), None)
    return int(item) if re.fullmatch(r"0|[1-9][0-9]{0,8}", item) else None
