"""nvcc's own options, which a setup.py that knows only CUDA passes to hipcc."""

import re

# Options with a value, as `-x V` or `-x=V`, that mean nothing on an AMD GPU.
_DROPPED_WITH_VALUE = {
    *("gencode", "generate-code", "arch", "gpu-architecture", "code", "gpu-code", "maxrregcount", "threads", "t"),
    *("Xptxas", "ptxas-options", "Xcudafe", "Xfatbin", "Xnvlink", "Xcicc", "ccbin", "compiler-bindir", "cudart"),
    *("diag-suppress", "diag-warn", "prec-div", "prec-sqrt", "compress-mode", "split-compile"),
}
_DROPPED = {
    *("expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda", "lineinfo", "generate-line-info", "G"),
    *("device-debug", "resource-usage", "res-usage", "allow-unsupported-compiler", "Wno-deprecated-gpu-targets"),
    *("forward-unknown-to-host-compiler", "generate-dependencies-with-compile", "extra-device-vectorization"),
    *("restrict", "keep", "fmad=true", "ftz=false", "rdc=false"),
}
_FLUSH = "-fgpu-flush-denormals-to-zero"
_TRANSLATED = {
    # Not -ffast-math, which would also assume that there are no infinities.
    "use_fast_math": [_FLUSH, "-fgpu-approx-transcendentals"],
    "ftz=true": [_FLUSH],
    "fmad=false": ["-ffp-contract=off"],
    "rdc=true": ["-fgpu-rdc"],
    "relocatable-device-code=true": ["-fgpu-rdc"],
    "default-stream=per-thread": ["-fgpu-default-stream=per-thread"],
}
_FOR_THE_HOST_COMPILER = {"Xcompiler", "compiler-options"}


def translate(argv: list[str]) -> list[str]:
    result: list[str] = []
    words = iter(argv)
    for word in words:
        option = word.lstrip("-") if word.startswith("-") else ""
        name, equals, value = re.sub(r"^([\w-]+) ", r"\1=", option).partition("=")
        if name in ("Xclang", "Xlinker", "mllvm") and not equals:
            result += [word, next(words, "")]
        elif option in _TRANSLATED:
            result += _TRANSLATED[option]
        elif name in _DROPPED_WITH_VALUE | _FOR_THE_HOST_COMPILER:
            value = value if equals else next(words, "")
            result += re.findall(r"[^\s,'\"]+", value) if name in _FOR_THE_HOST_COMPILER else []
        elif option not in _DROPPED:
            result.append(word)
    return result
