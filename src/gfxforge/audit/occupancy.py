"""How many wavefronts of a kernel a SIMD can hold at once, by the rules of LLVM's AMDGPU back end."""

from functools import cache, lru_cache
from typing import NamedTuple

from gfxforge import matrix
from gfxforge.formats.code_object import Kernel
from gfxforge.matrix import Target

SMALLEST_LDS_BYTES = 65536


class _Simd(NamedTuple):
    waves: int
    vgprs: int  # per lane of a 64-wide wavefront; a 32-wide one has twice as many, in granules twice as large
    granule: int
    rdna: bool  # SGPRs set no limit, and the four SIMDs of a workgroup processor share two CUs' LDS


# The first whose prefix fits.
_SIMDS: tuple[tuple[tuple[str, ...], _Simd], ...] = (
    (("gfx90a", "gfx94", "gfx950", "gfx9-4-"), _Simd(8, 512, 8, rdna=False)),
    (("gfx8", "gfx90", "gfx9-"), _Simd(10, 256, 4, rdna=False)),
    (("gfx101", "gfx10-1-"), _Simd(20, 512, 4, rdna=True)),
    (("gfx1100", "gfx1101", "gfx1151", "gfx120", "gfx12-generic"), _Simd(16, 768, 12, rdna=True)),
    (("gfx103", "gfx10-3-", "gfx110", "gfx115", "gfx11-"), _Simd(16, 512, 8, rdna=True)),
)


@cache
def _simd(processor: str) -> _Simd | None:
    return next((simd for prefixes, simd in _SIMDS if processor.startswith(prefixes)), None)


@cache
def _stated_limits() -> dict[str, int]:
    return {name: architecture.lds_bytes for name, architecture in matrix.load().architectures.items()}


def most_relevant(targets: list[Target]) -> Target:
    """The one to show where no card is named: the first that the matrix has, or else the first."""
    return next((target for target in targets if target.processor in _stated_limits()), targets[0])


def lds_limit(processor: str) -> int | None:
    """The most LDS that a workgroup may use, where that is known."""
    return _stated_limits().get(processor, SMALLEST_LDS_BYTES if _simd(processor) else None)


def occupancy(kernel: Kernel) -> tuple[int, int] | None:
    """Wavefronts per SIMD at the kernel's largest workgroup, and the most that the processor holds."""
    return _occupancy(
        kernel.target.processor, kernel.vgprs, kernel.sgprs, kernel.lds_bytes, kernel.wavefront, kernel.max_workgroup
    )


@lru_cache(maxsize=2**14)
def _occupancy(
    processor: str, vgprs: int, sgprs: int, lds: int, wavefront: int, workgroup: int
) -> tuple[int, int] | None:
    simd = _simd(processor)
    if simd is None or wavefront not in (32, 64):
        return None
    scale = 64 // wavefront
    granules = max(-(-vgprs // (simd.granule * scale)), 1)
    limits = [simd.waves, simd.vgprs // simd.granule // granules]
    if not simd.rdna:
        limits.append(10 - sum(sgprs > most for most in (80, 88, 100)))
    if lds:
        per_workgroup = lds_limit(processor) or SMALLEST_LDS_BYTES
        groups = per_workgroup * (2 if simd.rdna else 1) // lds if lds <= per_workgroup else 0
        limits.append(-(-groups * max(-(-workgroup // wavefront), 1) // 4))
    return min(limits), simd.waves


def badness(kernel: Kernel) -> tuple[float, ...]:
    """Sorts the worst kernel last: one that cannot launch, then spills, scratch, low occupancy and registers."""
    waves, most = occupancy(kernel) or (1, 1)
    return (not waves, kernel.vgpr_spills, kernel.scratch_bytes, -waves / most, kernel.sgpr_spills, kernel.vgprs)
