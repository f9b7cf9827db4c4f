"""What build systems ask of a toolkit before they compile anything of the project's."""

import argparse
import re
import shlex
import sys
from pathlib import Path

from ..hipcc import arguments
from ..hipcc.programs import run
from ..hipcc.toolkit import Toolkit
from . import options

# gfxforge/cuda.h and gfxforge/host_queries.h state these to the code.
CUDA_RELEASE = (12, 4)
RELEASE = "{}.{}".format(*CUDA_RELEASE)
# The compute capability that a build is told of. The options that it leads to are dropped.
CAPABILITY = 80
_CAPABILITIES = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90)


def answered_as_nvcc(argv: list[str]) -> bool:
    """The wording is what CMake and setup.py files search nvcc's answers for."""
    toolkit = Toolkit.installed()
    if {"-V", "--version"} & set(argv):
        print("nvcc: gfxforge's stand-in for the Cuda compiler driver, which compiles for AMD GPUs")
        print(f"Cuda compilation tools, release {RELEASE}, V{RELEASE}.0")
    elif argv in (["--list-gpu-arch"], ["-arch-ls"], ["--list-gpu-code"], ["-code-ls"]):
        print("\n".join(f"{'compute' if 'arch' in argv[0] else 'sm'}_{number}" for number in _CAPABILITIES))
    elif argv in (["--help"], ["-h"]):
        print("Usage: nvcc [options] FILE...\nTranslates CUDA to HIP, and compiles it for $PYTORCH_ROCM_ARCH.")
    elif "__cmake_determine_cuda" in argv:
        _describe(toolkit.prefix / "cuda")
        sys.exit(1)
    elif any(re.search(r"CMakeCUDACompiler(Id|ABI)\.cu$", word) for word in argv):
        _describe(toolkit.prefix / "cuda")
        _compile_probe(toolkit, arguments.parse(options.translate(argv)))
    else:
        return False
    return True


def _describe(home: Path) -> None:
    libraries = f'"-L{home}/lib64"'
    lines = [
        f"TOP={home}",
        f"NVVMIR_LIBRARY_DIR={home}/nvvm/libdevice",
        f"PATH={home}/bin",
        f'INCLUDES="-I{home}/include"',
        f"LIBRARIES={libraries}",
        f"cicc -arch compute_{CAPABILITY}",
        f"{shlex.quote(str(home / 'compilers/g++'))} {libraries} -lcudart -o a.out",
    ]
    print("".join(f"#$ {line}\n" for line in lines), end="", file=sys.stderr, flush=True)


def _compile_probe(toolkit: Toolkit, parsed: arguments.Arguments) -> None:
    """CMake's own programs hold no kernel. It reads the compiler's name from one, and runs the other."""
    macros = {"__CUDACC__": 1, "__NVCC__": 1, "__CUDACC_VER_BUILD__": 0, "CAPABILITY": CAPABILITY}
    macros |= {"__CUDACC_VER_MAJOR__": CUDA_RELEASE[0], "__CUDACC_VER_MINOR__": CUDA_RELEASE[1]}
    command = [*toolkit.gcc("g++"), *(f"-D{name}={value}" for name, value in macros.items())]
    command += [f"-I{Path(__file__).with_name('probe')}", "-x", "c++", *parsed.sources, "-o", parsed.output or "a.out"]
    run(
        [
            *command,
            *(["-c"] if parsed.compile_only else []),
            *(["-MD", "-MF", parsed.depfile] if parsed.depfile else []),
        ]
    )


def bin2c(argv: list[str]) -> None:
    """Prints a file as a C array, as projects do that load their kernels by hand."""
    sizes = {"char": 1, "short": 2, "int": 4, "longlong": 8}
    parser = argparse.ArgumentParser("bin2c")
    parser.add_argument("file", type=Path)
    parser.add_argument("-n", "--name", default="imageBytes")
    parser.add_argument("-t", "--type", choices=sizes, default="char")
    parser.add_argument("-p", "--padd", default="")
    for short, long in (("-c", "--const"), ("-st", "--static"), ("-l", "--length")):
        parser.add_argument(short, long, action="store_true")
    options = parser.parse_args(argv)
    data = options.file.read_bytes() + bytes(int(byte, 0) for byte in options.padd.split(",") if byte)
    size = sizes[options.type]
    values = (hex(int.from_bytes(data[start : start + size], "little")) for start in range(0, len(data), size))
    head = "static " * options.static + "const " * options.const + "unsigned "
    print('#ifdef __cplusplus\nextern "C" {\n#endif')
    print(f"{head}{options.type.replace('longlong', 'long long')} {options.name}[] = {{{','.join(values)}}};")
    print(f"{head}int {options.name}Length = {len(data)};" if options.length else "")
    print("#ifdef __cplusplus\n}\n#endif")
