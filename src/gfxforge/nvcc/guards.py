"""The #if chains that tell compilers, and their host and device passes, apart."""

import re
from collections.abc import Iterator

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if|elif|endif)\w*((?:\\\n|.)*)", re.MULTILINE)
_ARCH = "__CUDA_ARCH__"
# Ways of asking whether this is the device's pass, and not for which of NVIDIA's cards it is.
_ASKS_FOR_THE_PASS = re.compile(rf"(?:\bifn?def|\bdefined)[\s(]*{_ARCH}\b|\b{_ARCH}\s*(?:>|!=|==)\s*0\b")
_ASSEMBLY = re.compile(r"\b(__)?asm(__)?\b")
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define\b(?:\\\n|.)*", re.MULTILINE)
_QUALIFIES = re.compile(r"__host__[\s\\]+__device__|__device__[\s\\]+__host__|define\s+__device__\b")


def _chains(text: str) -> Iterator[list[re.Match[str]]]:
    """Each one's #if, its #elifs and its #endif."""
    unclosed: list[list[re.Match[str]]] = []
    for directive in _DIRECTIVE.finditer(text):
        if directive[1] == "if":
            unclosed.append([])
        if unclosed:
            unclosed[-1].append(directive)
            if directive[1] == "endif":
                yield unclosed.pop()


def before_a_branch_for_hip(text: str) -> Iterator[range]:
    """Conditions with an #elif for HIP's compiler after them. Translated, they would take that branch's place."""
    for chain in _chains(text):
        for index, directive in enumerate(chain[:-1]):
            if re.search(r"\b__HIP(CC)?__\b", directive[2]):
                yield from (range(*earlier.span()) for earlier in chain[:index])


def with_hips_passes(text: str) -> str:
    """Gives the device's pass the branch that was written for it, unless that holds PTX or depends on the card."""
    changed: dict[int, str] = {}
    for chain in _chains(text):
        whole = text[chain[0].start() : chain[-1].start()]
        code = re.sub(r"//.*", "", whole)
        if _ASSEMBLY.search(code) or _ARCH in _ASKS_FOR_THE_PASS.sub("", code):
            continue
        # Unlike nvcc, clang checks a kernel's calls in the host's pass too, so both need a function's qualifiers.
        name = "__HIPCC__" if any(map(_QUALIFIES.search, _DEFINITION.findall(code))) else "__HIP_DEVICE_COMPILE__"
        changed |= {directive.start(): directive[0].replace(_ARCH, name) for directive in chain[:-1]}
    return _DIRECTIVE.sub(lambda directive: changed.get(directive.start(), directive[0]), text)
