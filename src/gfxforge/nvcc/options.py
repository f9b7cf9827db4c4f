"""nvcc's own options, as clang's. nvcc takes each with one dash or two."""

import re
import shlex
from pathlib import Path

from ..hipcc.programs import DriverError
from . import UNSUPPORTED

# These mean nothing on an AMD GPU.
_DROPPED_WITH_VALUE = {
    *("gencode", "generate-code", "arch", "gpu-architecture", "code", "gpu-code", "maxrregcount", "threads", "t"),
    *("Xptxas", "ptxas-options", "Xcudafe", "Xfatbin", "Xnvlink", "nvlink-options", "Xcicc", "ccbin"),
    *("compiler-bindir", "cudart", "cudadevrt", "diag-suppress", "diag-warn", "diag-error", "prec-div", "prec-sqrt"),
    *("compress-mode", "split-compile", "split-compile-extended", "keep-dir", "dopt", "entries", "machine"),
    *("optimization-info", "opt-info", "Xarchive", "archive-options", "arbin", "archiver-binary", "target-dir"),
    *("target-directory", "ldir", "libdevice-directory", "static-global-template-stub", "Ofast-compile", "Ofc"),
    *("device-entity-has-hidden-visibility", "jump-table-density", "jtd", "fdevice-time-trace"),
}
_DROPPED = {
    *("expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda", "resource-usage", "res-usage", "dlto"),
    *("allow-unsupported-compiler", "Wno-deprecated-gpu-targets", "Wdefault-stream-launch", "restrict", "keep"),
    *("forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", "forward-unknown-opts", "no-compress"),
    *("extra-device-vectorization", "dlink-time-opt", "gen-opt-lto", "source-in-ptx", "src-in-ptx", "use-local-env"),
    *("display-error-number", "err-no", "no-display-error-number", "no-err-no", "Wext-lambda-captures-this"),
    *("Wmissing-launch-bounds", "no-host-device-initializer-list", "nohdinitlist", "no-host-device-move-forward"),
    *("nohdmoveforward", "keep-device-functions", "extensible-whole-program", "ewp", "no-device-link", "nodlink"),
    *("objdir-as-tempdir", "objtemp", "no-align-double", "dont-use-profile", "noprof", "compile-as-tools-patch"),
    *("no-exceptions", "noeh", "host-relocatable-link", "device-stack-protector", "brief-diagnostics"),
}
_FLUSH = "-fgpu-flush-denormals-to-zero"
_LINE_TABLES = "-gline-tables-only"
_TRANSLATED = {
    # Not -ffast-math, which would also assume that there are no infinities.
    **dict.fromkeys(("use_fast_math", "use-fast-math"), (_FLUSH, "-fgpu-approx-transcendentals")),
    **dict.fromkeys(("lineinfo", "generate-line-info", "G", "device-debug"), (_LINE_TABLES,)),
    **dict.fromkeys(("dc", "device-c"), ("-fgpu-rdc", "-c")),
    **dict.fromkeys(("dw", "device-w", "compile"), ("-c",)),
    **dict.fromkeys(("fatbin", "cubin"), ("--genco",)),
    "debug": ("-g",),
    "preprocess": ("-E",),
    "disable-warnings": ("-w",),
    "generate-dependencies": ("-M",),
    "generate-dependencies-with-compile": ("-MD",),
    "generate-nonsystem-dependencies-with-compile": ("-MMD",),
}
# What each value stands for; any other value is the default.
_SWITCHES = {
    "ftz": {"true": _FLUSH},
    "fmad": {"false": "-ffp-contract=off"},
    "rdc": {"true": "-fgpu-rdc"},
    "relocatable-device-code": {"true": "-fgpu-rdc"},
    "default-stream": {"per-thread": "-fgpu-default-stream=per-thread"},
}
# clang's spelling of an option that takes a list with commas.
_RENAMED = {
    "Xcompiler": "{}",
    "compiler-options": "{}",
    "linker-options": "-Wl,{}",
    "include-path": "-I{}",
    "system-include": "-isystem{}",
    "pre-include": "-include{}",
    "define-macro": "-D{}",
    "undefine-macro": "-U{}",
    "library": "-l{}",
    "library-path": "-L{}",
    "output-file": "-o{}",
    "dependency-output": "-MF{}",
    "dependency-target-name": "-MT{}",
    "optimize": "-O{}",
    "std": "-std={}",
}
_FROM_PYTORCH = re.compile(r"--expt-relaxed-constexpr|--compiler-options|-ccbin|-gencode=arch=compute_80|-fPIC")
_WARNING_KINDS = re.compile(
    r"all-warnings|cross-execution-space-call|reorder|default-stream-launch|missing-launch-bounds"
    r"|ext-lambda-captures-this|deprecated-declarations"
)


def translate(argv: list[str]) -> list[str]:
    result: list[str] = []
    words = argv[::-1]

    def following() -> str:
        return words.pop() if words else ""

    while words:
        word = words.pop()
        option = word.lstrip("-") if word.startswith("-") else ""
        name, equals, value = re.sub(r"^([\w-]+) +", r"\1=", option).partition("=")
        if name in ("Xclang", "Xlinker", "mllvm") and not equals:
            result += [word, following()]
        elif option in ("ptx", "optix-ir", "ltoir"):
            raise DriverError(f"{UNSUPPORTED} the option {word}, which makes code for NVIDIA's driver to load.")
        elif option in _TRANSLATED:
            result += _TRANSLATED[option]
        elif name in _SWITCHES:
            result += filter(None, [_SWITCHES[name].get(value if equals else following())])
        elif name in _RENAMED:
            parts = re.findall(r"-W[lap],[^\s'\"]+|[^\s,'\"]+", value if equals else following())
            result += map(_RENAMED[name].format, parts)
        elif name in ("options-file", "optf"):
            words += shlex.split(Path(value if equals else following()).read_text())[::-1]
        elif name == "x":
            language = value if equals else following()
            result += ["-x", "hip" if language in ("cu", "cuda") else language]
        elif name in ("Xlinker", "isystem") and equals:
            result += [f"-Wl,{value}"] if name == "Xlinker" else ["-isystem", value]
        elif (name == "Werror" and _WARNING_KINDS.match(value or "".join(words[-1:]))) or name in _DROPPED_WITH_VALUE:
            words = words if equals else words[:-1]
        elif option not in _DROPPED and not re.fullmatch(r"t\d+", option):
            result.append(word)
    return result


def beyond_hipcc(argv: list[str]) -> list[str]:
    """The options that AMD's hipcc would not take, less those that PyTorch passes to nvcc unasked."""
    kept = set(translate(argv))
    return [word for word in argv if word.startswith("-") and word not in kept and not _FROM_PYTORCH.match(word)]
