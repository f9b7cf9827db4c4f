"""CUDA source to HIP source, with every line where it was."""

import re
from collections.abc import Callable
from typing import Literal

from . import guards
from .names import Names

INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)([<"])([^>"\n]+)[>"]', re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*', re.DOTALL)
_KNOWS_ROCM = re.compile(r"\b(USE_ROCM|__HIP(CC)?__|__HIP_PLATFORM_\w+|__HIP_DEVICE_COMPILE__|hip/hip_\w+\.h)\b")
# nvcc takes blanks between the brackets of a launch, and Visual Studio's formatter puts them there.
_LAUNCH = re.compile(r"<[ \t]*<[ \t]*<([^;{}]{1,2000}?)>[ \t]*>[ \t]*>(?=[\s\\]*\()")
# CUB's warp algorithms span the hardware's warp unless they are told a width.
_WARP_ALGORITHM = re.compile(r"\b(hipcub::Warp(?:Reduce|Scan)\s*<[\w:\s]+)>")
_ASKS_THE_HARDWARE = re.compile(r"\b(warpSize|warp_size\s*\(|C10_WARP_SIZE|CUB_PTX_WARP_THREADS)")
_THIRTY_TWO = re.compile(r"(?<![\w.])(32|31|16|0[xX]1[fF])[uU]?\b|(>>|<<)\s*5\b")
# What becomes of a hand-written `namespace cub = hipcub;`.
_ALIAS_OF_ITSELF = re.compile(r"\bnamespace[ \t]+(\w+)[ \t]*=[ \t]*(::)?\1[ \t]*;")

Warp = Literal["half", "whole", "unknown"]


def without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else " ", text)


def knows_rocm(code: str) -> bool:
    return bool(_KNOWS_ROCM.search(code))


def warp_of(code: str) -> Warp:
    """What a unit that knows only CUDA means by a warp, on a wavefront of 64 lanes.

    One that never asks for the size has 32 built in, and each half of a wavefront can be its warp.
    """
    if not _ASKS_THE_HARDWARE.search(code):
        return "half"
    return "unknown" if _THIRTY_TWO.search(code) else "whole"


def translate(text: str, names: Names, rocm: bool, is_own: Callable[[str, bool], bool]) -> str:
    """`is_own` says whether an #include, quoted or not, finds a header of the project's."""
    changes = names.for_text(text, rocm)
    words = (re.escape(word) + r"\b" * (word[-1] != ":") for word in sorted(changes, key=len, reverse=True))
    pattern = re.compile(rf"{INCLUDE.pattern}|\b(?:{'|'.join(words) or '(?!)'})", re.MULTILINE)
    kept = list(guards.before_a_branch_for_hip(text)) if "__HIP" in text else []

    def replace(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0] if any(match.start() in condition for condition in kept) else changes[match[0]]
        header = match[3] if is_own(match[3], match[2] == '"') else names.header(match[3])
        return match[0] if header == match[3] else f"{match[1]}<{header}>"

    text = _LAUNCH.sub(r"<<<\1>>>", _ALIAS_OF_ITSELF.sub("", pattern.sub(replace, text)))
    if not rocm and "__CUDA_ARCH__" in text:
        text = guards.with_hips_passes(text)
    return text if rocm else _WARP_ALGORITHM.sub(r"\1 GFXFORGE_WARP_ARGUMENT>", text)
