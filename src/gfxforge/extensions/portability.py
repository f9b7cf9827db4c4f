"""What AMD's tools compile without a word, and what then behaves otherwise than under CUDA."""

import re
from collections.abc import Iterator
from pathlib import Path

from gfxforge.core.findings import Finding
from gfxforge.extensions.compiles import Compiles
from gfxforge.matrix import Architecture
from gfxforge.scaffold.sources import code_lines, directives, files_of, text_of

PLACES_SHOWN = 5
_BY_32 = r"(?:[/%][ \t]*32\b|&[ \t]*(?:31\b|0x1[fF]\b|\(32 - 1\))|>>[ \t]*5\b)"
_32_LANES = re.compile(
    r"(?i:\b(?:\w*warp_?size|lanes_per_warp|threads_per_warp)\b[ \t]*=?[ \t]*\(?32\b)"
    rf"|\b(?:threadIdx\.x|tid|\w*(?:lane|[wW]arp)\w*)[ \t]*{_BY_32}"
    rf"|\b\w*(?:lane|[wW]arp)\w*[ \t]*=[^;=\n]{{0,80}}{_BY_32}"
    r"|\b__(?:shfl\w*|ballot|any|all|match\w*)_sync\s*\(\s*0[xX][fF]{8}[uU]?[lL]{0,2}\b"
    r"|\b(?:unsigned|int|uint32_t)[ \t]+\w+[ \t]*=[ \t]*__(?:ballot|activemask)"
)
# Assembly, and definitions of what old NVIDIA cards lack.
_FOR_NVIDIA_ALONE = re.compile(r"\basm\b|__device__")
_SILENCING = re.compile(r"gfxforge:\s*ignore(?:\[([^\]]*)\])?")
_WARNINGS = {
    "assumes-32-lanes": (
        "this takes a warp to have 32 lanes, and a wavefront of this card has 64",
        "Use warpSize and 64-bit masks, or give each shuffle a width of 32.",
    ),
    "cuda-arch-guard": (
        "__CUDA_ARCH__ is not defined on AMD GPUs, so AMD's compiler leaves out the code under this guard",
        "Add `|| defined(__HIP_DEVICE_COMPILE__)` to the condition, or an #else.",
    ),
}


def warnings(tree: Path, compiles: Compiles, architecture: Architecture) -> Iterator[Finding]:
    """One for each kind, about the lines that a build with AMD's tools has compiled."""
    places: dict[str, list[str]] = {code: [] for code in _WARNINGS}
    for name, live in compiles.live_code(tree):
        text = text_of(tree / name)
        assuming = (number for number, line in enumerate(live, 1) if _32_LANES.search(line))
        found = {
            "assumes-32-lanes": assuming if architecture.wavefront == 64 else (),
            "cuda-arch-guard": _lost(text, live),
        }
        for code, numbers in found.items():
            places[code] += [f"{name}:{number}" for number in numbers if not _is_silenced(code, text, number)]
    for code, (message, fix) in _WARNINGS.items():
        if places[code]:
            first, *others = places[code]
            more = f" and {len(others) - PLACES_SHOWN} more" if len(others) > PLACES_SHOWN else ""
            also = f"\n  also at {', '.join(others[:PLACES_SHOWN])}{more}" if others else ""
            yield Finding.warning(code, f"{first}: {message}.{also}", fix)


def cuda_version_guards(package: Path) -> Iterator[Finding]:
    """Where installed Python code asks for CUDA's version and never for HIP's. It may then never load its kernels."""
    for path in files_of(package, {".py"}):
        text = text_of(path)
        if "version.hip" not in text and (match := re.search(r"(?m)^[^#\n]*\bif\b.*\btorch\.version\.cuda\b", text)):
            place = f"{path.relative_to(package)}:{text.count(chr(10), 0, match.start()) + 1}"
            message = f"{place}: torch.version.cuda is None under ROCm, and no test launched a kernel."
            yield Finding.warning("cuda-version-guard", message, "Ask for `torch.version.cuda or torch.version.hip`.")


def _lost(text: str, live: list[str]) -> Iterator[int]:
    """Each live #if on __CUDA_ARCH__ that has no #else, and whose statements no pass has kept."""
    found, code = list(directives(text)), code_lines(text)
    for index, start in enumerate(found):
        if start.name.startswith("if") and "__CUDA_ARCH__" in live[start.line - 1] and "ROCM" not in start.rest:
            end = next((later for later in found[index + 1 :] if later.depth == start.depth), start)
            body, kept = ("".join(lines[start.line : end.line - 1]) for lines in (code, live))
            if end.name == "endif" and ";" in body and not kept.strip() and not _FOR_NVIDIA_ALONE.search(body):
                yield start.line


def _is_silenced(code: str, text: str, line: int) -> bool:
    """By a comment on that line, or on a line of its own above it."""
    if "gfxforge:" not in text:
        return False
    above, own = ["", *text.split("\n")][line - 1 : line + 1]
    notes = _SILENCING.findall(own + (above if above.lstrip().startswith(("//", "/*")) else ""))
    return any(not codes or code in re.split(r"[\s,]+", codes) for codes in notes)
