"""What in a CUDA source cannot be ported, or may go wrong on a wavefront of 64 lanes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core.findings import Finding, Severity
from gfxforge.extensions.conditionals import reachable

SUFFIXES = {".cu", ".cuh", ".hip", ".cpp", ".cc", ".cxx", ".h", ".hpp", ".inl"}
MAX_SOURCE_BYTES = 4 * 2**20
MAX_PER_RULE = 20
_GUARD = "Put it under #ifndef USE_ROCM, with"
_BY_32 = r"(?:[/%][ \t]*32\b|&[ \t]*(?:31\b|0x1[fF]\b|\(32 - 1\))|>>[ \t]*5\b)"
_INCLUDE = r'#[ \t]*include[ \t]*[<"]'


@dataclass(frozen=True)
class Rule:
    code: str
    severity: Severity
    pattern: str
    message: str
    fix: str


RULES = (
    Rule(
        "inline-ptx",
        "error",
        r'\b(?:asm|__asm__|__asm)\s*(?:volatile|__volatile__)?\s*\(\s*"[^)]{0,400}?'
        r"(?:\.(?:[bsuf](?:8|16|32|64)|bf16|sync|async|reg|pred|gl|cta|sys)\b|%%(?:lane|warp|sm|clock|global|tid))",
        "inline PTX runs on NVIDIA GPUs alone",
        f"{_GUARD} plain C++ or a HIP intrinsic beside it.",
    ),
    Rule(
        "cutlass",
        "error",
        rf"{_INCLUDE}(?:cutlass|cute)/",
        "CUTLASS has no ROCm version",
        f"{_GUARD} Composable Kernel, hipBLASLt or a plain kernel beside it.",
    ),
    Rule(
        "cudnn",
        "error",
        rf"{_INCLUDE}(?:ATen/)?cudnn|\bcudnn[A-Z]\w+\s*\(",
        "cuDNN has no ROCm version",
        f"{_GUARD} PyTorch's own operator or MIOpen beside it.",
    ),
    Rule(
        "cuda-only-header",
        "error",
        rf"{_INCLUDE}(?:mma\.h|cuda_pipeline|cuda/(?:barrier|pipeline|ptx)|cudaTypedefs|optix|NvInfer)",
        "this header has no counterpart that hipify knows",
        f"{_GUARD} a portable path beside it.",
    ),
    Rule(
        "assumes-32-lanes",
        "warning",
        r"(?i:\b(?:\w*warp_?size|lanes_per_warp|threads_per_warp)\b[ \t]*=?[ \t]*\(?32\b)"
        rf"|\b(?:threadIdx\.x|tid|\w*(?:lane|[wW]arp)\w*)[ \t]*{_BY_32}"
        rf"|\b\w*(?:lane|[wW]arp)\w*[ \t]*=[^;=\n]{{0,80}}{_BY_32}"
        r"|\b__(?:shfl\w*|ballot|any|all|match\w*)_sync\s*\(\s*0[xX][fF]{8}[uU]?\b"
        r"|\b(?:unsigned|int|uint32_t)[ \t]+\w+[ \t]*=[ \t]*__(?:ballot|activemask)",
        "this takes a warp to have 32 lanes, and an Instinct wavefront has 64",
        "Use warpSize and 64-bit masks, or give each shuffle a width of 32. `gfxforge check` tests on 64 lanes.",
    ),
)


def scan(tree: Path) -> list[Finding]:
    """Code that only a CUDA compile reaches is passed over, and a rule speaks once of each line."""
    sources = {path: reachable(path.read_text("utf-8-sig", errors="replace")) for path in _sources(tree)}
    findings = []
    for rule in RULES:
        places = list(dict.fromkeys(_places(rule, sources, tree)))
        for place in places[:MAX_PER_RULE]:
            findings.append(Finding(rule.code, rule.severity, f"{place}: {rule.message}.", rule.fix))
        if more := len(places[MAX_PER_RULE:]):
            findings.append(Finding(rule.code, rule.severity, f"and {more} more places like these.", rule.fix))
    return findings


def has_gpu_sources(tree: Path) -> bool:
    return any(path.suffix.lower() in (".cu", ".hip") for path in _sources(tree))


def _sources(tree: Path) -> list[Path]:
    files = (path for path in sorted(tree.rglob("*")) if path.suffix.lower() in SUFFIXES and path.is_file())
    return [path for path in files if path.stat().st_size <= MAX_SOURCE_BYTES]


def _places(rule: Rule, sources: dict[Path, str], tree: Path) -> Iterator[str]:
    for path, text in sources.items():
        for match in re.finditer(rule.pattern, text):
            line = text.count("\n", 0, match.start()) + 1
            yield f"{path.relative_to(tree)}:{line}"
