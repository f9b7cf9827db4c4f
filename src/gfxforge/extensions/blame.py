"""Whether a failed compile is the project's fault, or shows something that gfxforge lacks."""

import re
from difflib import SequenceMatcher

from gfxforge.core.findings import Finding

_CUDA_NAMES = (
    r"__(?:cvta_\w+|barrier_sync\w*|is(?:Grid)?Constant|vi\w+16x2\w*|pm[0-3]|cluster\w+|nv_\w+|mbarrier_\w+)"
    r"|(?:cu|hip)(?:blas|sparse|solver|fft|rand)\w+|(?:CU|HIP)(?:BLAS|SPARSE|SOLVER|FFT|RAND)_\w+"
    r"|nv(?:rtc|tx)\w+|nccl[A-Z]\w+|cu(?:da)?[A-Z]\w+|CU(?:_|DA_ERROR_|[a-z])\w+"
)
_LIBRARY_NAMESPACES = r"cooperative_groups|hipcub|thrust|rocprim|cuda"
_ROCM_HEADERS = (
    r"(?:hip[a-z]+|roc[a-z_]+|rccl|miopen|ck|ck_tile|amd_smi|nvtx3|THH|ATen/hip|ATen/native/hip|c10/hip)/[^':]+"
    r"|cuda/(?:std/[^':]+|atomic|functional|semaphore|stream_ref|iterator|cmath)|cooperative_groups/[^':]+"
)
# Each is what gfxforge lacks, in words, by the compiler's or the build's message.
_LACKS = {
    r"gfxforge compiler: unsupported: (.+)": r"\1",
    rf"fatal error: '?({_ROCM_HEADERS})(?:' file not found|: No such file)": r"its toolkit has no header \1.",
    rf"error: no (?:member|type|template) named '(\w+)' in (?:namespace )?'((?:{_LIBRARY_NAMESPACES})\b[\w:]*)": (
        r"its toolkit has no \2::\1."
    ),
    r"error: use of undeclared identifier 'cuda'": "its toolkit has no libcu++ beyond the standard library's part.",
    r"^prefix/(rocm/libexec/\S+?):\d+:\d+: error: (?!static assertion)": r"its header \1 does not compile here.",
    r"clang\+\+: error: (?:unknown argument|unsupported option):? ('[^']+')": r"it cannot translate the option \1.",
    r"(?:unable to find library|cannot find) -l((?:hip|roc|rccl|MIOpen|amd)\w*)": r"its toolkit has no library \1.",
    r"(\S+ was killed by signal \d+|Killed signal terminated program \w+)": r"this machine ran out of memory: \1.",
    r"(Could not resolve host\S*.*|Temporary failure in name resolution|Each download failed|Network is unreachable)": (
        r"the build downloads something that cannot be reached from here: \1"
    ),
}
_FIRST_ERROR = re.compile(r"^.*:\d+(?::\d+)?: (?:fatal )?error: .*", re.MULTILINE)
# In clang's words, or GCC's.
_UNDECLARED = re.compile(
    rf"error: (?:use of undeclared identifier |unknown type name |no (?:member|type) named (?='\w+' in the global)"
    rf"|(?='[\w:]+' (?:has not been declared|was not declared|does not name a type)))'(?:::)?({_CUDA_NAMES})'"
    r"(?:.*did you mean '(\w+)')?"
)
_UNDEFINED = re.compile(r".*? does not export:? (.*(?:cuda|hip).*?)(?:, imported by|\. It was)", re.IGNORECASE)
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
CLASH_FIX = "Try --stack rocm71-torch210, whose PyTorch is built as C++17, or rename it."
FIX = "This is no fault of the project's. Try the build on a machine with ROCm, and tell gfxforge's maintainers."


def lack(output: str) -> tuple[str, str] | None:
    """What gfxforge lacks, and what to do. The compiler's first error counts, since the rest may follow from it.

    An untranslated name counts further down too, unless the first error is one of syntax.
    """
    output = re.sub("[\u2018\u2019]", "'", output)
    first = _FIRST_ERROR.search(output)
    text = _FIRST_ERROR.sub(lambda match: match[0] if first and match[0] == first[0] else "", output)
    for pattern, words in _LACKS.items():
        if match := re.search(pattern, text, re.MULTILINE):
            return match.expand(words), CLASH_FIX if "C++20" in match[0] else FIX
    for name, suggestion in _UNDECLARED.findall(text if first and "error: expected" in first[0] else output):
        if not _is_a_slip(name, suggestion):
            return f"it cannot translate {name}.", FIX
    return None


def _is_a_slip(name: str, suggestion: str) -> bool:
    """Whether the compiler's suggestion is the same name but for a letter. A setter is not its getter misspelt."""
    written, meant = (re.sub(r"^(cuda|cu|hip)", "", word.lower()) for word in (name, suggestion))
    return SequenceMatcher(None, written, meant).ratio() > 0.9 and name.count("Set") == suggestion.count("Set")


def missing_modules(output: str) -> list[str]:
    return list(dict.fromkeys(_MISSING_MODULE.findall(output)))


def lack_of_runtime(finding: Finding) -> Finding | None:
    """The module was built against this very PyTorch's headers, so what they offer and it lacks is our gap."""
    match = _UNDEFINED.match(finding.message) if finding.code == "undefined-symbol" else None
    return match and Finding.error("beyond-gfxforge", f"gfxforge's emulator does not provide {match[1]}.", FIX)
