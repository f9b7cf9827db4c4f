"""What in a CUDA source cannot be ported, or may go wrong on a wavefront of 64 lanes."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core.findings import Finding, Severity
from gfxforge.extensions.conditionals import lost_without_cuda_arch, reachable

SUFFIXES = {".cu", ".cuh", ".hip", ".cpp", ".cc", ".cxx", ".h", ".hpp", ".inl"}
MAX_SOURCE_BYTES = 4 * 2**20
MAX_PER_RULE = 20
_GUARD = "Put it under #ifndef USE_ROCM, with"
_BY_32 = r"(?:[/%][ \t]*32\b|&[ \t]*(?:31\b|0x1[fF]\b|\(32 - 1\))|>>[ \t]*5\b)"
_SILENCING = re.compile(r"gfxforge:\s*ignore(?:\[([^\]]*)\])?")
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
        rf"{_INCLUDE}(?:mma\.h|cuda_awbarrier|cuda/(?:barrier|pipeline|ptx)|optix|NvInfer)",
        "this header has no counterpart in ROCm",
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
ARCH_GUARD = Rule(
    "cuda-arch-guard",
    "warning",
    "",
    "__CUDA_ARCH__ is not defined on AMD GPUs, so AMD's compiler leaves out the code under this guard",
    "Add `|| defined(__HIP_DEVICE_COMPILE__)` to the condition, or an #else.",
)


def scan(tree: Path, only: Iterable[str] | None = None) -> list[Finding]:
    """Code that only a CUDA compile reaches is passed over, and a rule speaks once of each line.

    `only` names the files to read, relative to `tree`.
    """
    paths = files_of(tree) if only is None else [tree / name for name in only if (tree / name).is_file()]
    texts = {path: text_of(path) for path in paths}
    code = {path: reachable(text) for path, text in texts.items()}
    findings = []
    for rule in (*RULES, ARCH_GUARD):
        places = [
            f"{path.relative_to(tree)}:{line}"
            for path, text in texts.items()
            for line in (lost_without_cuda_arch(text) if rule is ARCH_GUARD else _lines(rule, code[path]))
            if not _is_silenced(rule, text, line)
        ]
        for place in places[:MAX_PER_RULE]:
            findings.append(Finding(rule.code, rule.severity, f"{place}: {rule.message}.", rule.fix))
        if more := len(places[MAX_PER_RULE:]):
            findings.append(Finding(rule.code, rule.severity, f"and {more} more places like these.", rule.fix))
    return findings


def cuda_version_guards(package: Path) -> Iterator[Finding]:
    """Where installed Python code asks for CUDA's version and never for HIP's. It may then never load its kernels."""
    for path in files_of(package, {".py"}):
        text = text_of(path)
        if "version.hip" not in text and (match := re.search(r"(?m)^[^#\n]*\bif\b.*\btorch\.version\.cuda\b", text)):
            place = f"{path.relative_to(package)}:{text.count(chr(10), 0, match.start()) + 1}"
            message = f"{place}: torch.version.cuda is None under ROCm, and no test launched a kernel."
            yield Finding.warning("cuda-version-guard", message, "Ask for `torch.version.cuda or torch.version.hip`.")


def has_gpu_sources(tree: Path) -> bool:
    return bool(files_of(tree, {".cu", ".hip"}))


def files_of(tree: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    files = (path for path in sorted(tree.rglob("*")) if path.suffix.lower() in suffixes and path.is_file())
    return [path for path in files if path.stat().st_size <= MAX_SOURCE_BYTES]


def text_of(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _lines(rule: Rule, code: str) -> list[int]:
    return list(dict.fromkeys(code.count("\n", 0, match.start()) + 1 for match in re.finditer(rule.pattern, code)))


def _is_silenced(rule: Rule, text: str, line: int) -> bool:
    """By a comment on that line, or on a line of its own above it."""
    if "gfxforge:" not in text:
        return False
    above, own = ["", *text.split("\n")][line - 1 : line + 1]
    notes = _SILENCING.findall(own + (above if above.lstrip().startswith(("//", "/*")) else ""))
    return any(not codes or rule.code in re.split(r"[\s,]+", codes) for codes in notes)
