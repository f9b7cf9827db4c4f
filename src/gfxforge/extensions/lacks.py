"""Whether a failed compile is the project's fault, or shows something that gfxforge lacks."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from gfxforge.core.findings import Finding
from gfxforge.extensions.diagnostics import Diagnostic
from gfxforge.nvcc import UNSUPPORTED

_CUDA_NAMES = (
    r"__[a-z]\w+[^\W_]|(?:cu|hip)(?:blas|sparse|solver|fft|rand)\w+|(?:CU|HIP)(?:BLAS|SPARSE|SOLVER|FFT|RAND)_\w+"
    r"|nv(?:rtc|tx)\w+|nccl[A-Z]\w+|(?:cu|cuda|hip)[A-Z]\w+|CU(?:_|DA_ERROR_|DART_|[a-z])\w+"
)
_NAMESPACES = r"cooperative_groups|(?:hip)?cub|thrust|rocprim|cuda|nvcuda"
_NOT_FOUND = r"(?:^|')({})(?:' file not found|: No such file)"
_ROCM_HEADERS = r"(?:hip[a-z]+|roc[a-z_]+|rccl|miopen|ck|ck_tile|amd_smi|THH|ATen/hip|ATen/native/hip|c10/hip)/[^':]+"
_CUDA_HEADERS = (
    r"(?:cuda|cooperative_groups|nvtx3|thrust|crt|nv)/[^':]+"
    r"|(?:cuda_(?:awbarrier|pipeline|fp[468]|occupancy|gl_)|cu(?:blas|sparse|solver|fft|rand|tensor|pti|file)"
    r"|nv(?:rtc|ml|jpeg|comp|JitLink|ToolsExt)|npp|nccl|optix|NvInfer)\w*\.h"
)
# Each is what gfxforge lacks, in words, by the message of a compiler or of the build.
_WITH_AMDS_TOOLS = {
    rf"{UNSUPPORTED} (.+)": r"\1",
    _NOT_FOUND.format(_ROCM_HEADERS): r"its toolkit has no header \1.",
    r"(?:unable to find library|cannot find) -l((?:hip|roc|rccl|MIOpen|amd)\w*)": r"its toolkit has no library \1.",
    r"(\S+ was killed by signal \d+|Killed signal terminated program \w+)": r"this machine ran out of memory: \1.",
    r"(Could not resolve host\S*.*|Temporary failure in name resolution|Each download failed|Network is unreachable)": (
        r"the build downloads something that cannot be reached from here: \1"
    ),
}
# NVIDIA's nvcc 13 compiles each of these.
_ONLY_CLANG_REFUSES = (
    r"initialization is not supported for __shared__ variables|__shared__ variable '\w+' cannot be 'extern'"
    r"|cast from pointer to smaller type|ordered comparison between pointer and zero|arithmetic on a pointer to void"
    r"|qualifier in array size is a C99 feature|__\w+__ function '\w+' cannot overload|cannot compile this .+ yet"
    r"|reference to __host__ function '\w+' in __host__ __device__ function"
)
# The layer stands in for nvcc, so it answers for all of CUDA.
_AS_CUDA = _WITH_AMDS_TOOLS | {
    _NOT_FOUND.format(_CUDA_HEADERS): r"it has no header \1.",
    rf"no (?:member|type|template) named '(\w+)' in (?:namespace )?'((?:{_NAMESPACES})\b[\w:]*)": r"it has no \2::\1.",
    r"(?:unknown argument|unsupported option):? ('[^']+')": r"it cannot translate the option \1.",
    r"(?:unable to find library|cannot find) -l((?:cu|nv|npp|nccl)\w*)": r"it has no library \1.",
    rf"^((?:{_ONLY_CLANG_REFUSES}).*)": r"nvcc lets this pass, and clang does not: \1",
    r"^(local memory \(\d+\) exceeds limit.*)": r"the card has less shared memory than NVIDIA's: \1",
}
# In clang's words, or GCC's.
_UNDECLARED = re.compile(
    rf"(?:use of undeclared identifier |unknown type name |no (?:member|type) named (?='\w+' in the global)"
    rf"|(?='[\w:]+' (?:has not been declared|was not declared|does not name a type)))'(?:::)?({_CUDA_NAMES})'"
    r"(?:.*did you mean '(\w+)')?"
)
_OUR_HEADERS = re.compile(r"/(?:rocm/(?:libexec|include)|cuda/include)/(.+)")
_UNDEFINED = re.compile(r".*? does not export:? (.*(?:cuda|hip).*?)(?:, imported by|\. It was)", re.IGNORECASE)
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_CLASH_FIX = "Try --stack rocm71-torch210, whose PyTorch is built as C++17, or rename it."
FIX = "This is no fault of the project's. Try the build on a machine with ROCm, and tell gfxforge's maintainers."


def lack(diagnostics: Sequence[Diagnostic], output: str, stock: bool) -> Finding | None:
    """The first error counts, since the rest may follow from it.

    What gfxforge owns up to counts further down too, as does a name that it has not translated, unless the first error
    is one of syntax. With no compiler's error, the build's whole `output` is read.
    """
    first = diagnostics[0] if diagnostics else Diagnostic(output)
    later = [] if first.message.startswith("expected") else diagnostics[1:]
    admitted = (Diagnostic(line) for line in output.splitlines() if UNSUPPORTED in line)
    for diagnostic in (first, *(found for found in later if UNSUPPORTED in found.message), *admitted):
        for pattern, words in (_WITH_AMDS_TOOLS if stock else _AS_CUDA).items():
            if match := re.search(pattern, diagnostic.message, re.MULTILINE):
                return beyond(match.expand(words), diagnostic.place, _CLASH_FIX if "C++20" in match[0] else FIX)
    if stock:
        return None
    for diagnostic in (first, *later):
        if (match := _UNDECLARED.match(diagnostic.message)) and not _is_a_slip(match[1], match[2] or ""):
            return beyond(f"it cannot translate {match[1]}.", diagnostic.place)
    if (header := _OUR_HEADERS.search(f"/{first.file}")) and not first.message.startswith("static assertion"):
        return beyond(f"its header {header[1].rpartition('include/')[2]} does not compile here.", first.place)
    return None


def beyond(what: str, place: str = "", fix: str = FIX) -> Finding:
    return Finding.error("beyond-gfxforge", f"{place}: gfxforge cannot build it: {what}".removeprefix(": "), fix)


def _is_a_slip(name: str, suggestion: str) -> bool:
    """Whether the compiler's suggestion is the same name but for a letter. A setter is not its getter misspelt."""
    written, meant = (re.sub(r"^(cuda|cu|hip)", "", word.lower()) for word in (name, suggestion))
    return SequenceMatcher(None, written, meant).ratio() > 0.9 and name.count("Set") == suggestion.count("Set")


def missing_modules(output: str) -> list[str]:
    return list(dict.fromkeys(_MISSING_MODULE.findall(output)))


def of_the_runtime(finding: Finding) -> Finding | None:
    """The module was built against this very PyTorch's headers, so what they offer and it lacks is our gap."""
    match = _UNDEFINED.match(finding.message) if finding.code == "undefined-symbol" else None
    return match and Finding.error("beyond-gfxforge", f"gfxforge's emulator does not provide {match[1]}.", FIX)
