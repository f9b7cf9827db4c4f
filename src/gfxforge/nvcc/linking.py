"""Links what was meant for CUDA's libraries with HIP's."""

import os
import re
from pathlib import Path

from ..hipcc import hip, host
from ..hipcc import link as toolkit_link
from ..hipcc.programs import run
from ..hipcc.toolkit import VENDOR_LIBRARY_FOLDERS, Toolkit
from ..hipcc.workspace import Workspace

_CUDA_LIBRARY = re.compile(
    r"(?:-l|.*/lib)(cuda|cudart|cudadevrt|culibos|cublas|cublasLt|cufft|curand|cusolver|cusparse|nvrtc|nvToolsExt"
    r"|c10_cuda|torch_cuda)(?:_static)?(?:\.a|\.so[.\d]*)?"
)
# PyTorch's GPU library brings these with it, so a module that needs that library need not name them.
_BROUGHT_BY_PYTORCH = re.compile(r"-l(hip(blas|blaslt|fft|rand|solver|sparse|rtc)|rocblas|culibos|nvToolsExt)")
_NEEDS_PYTORCHS_GPU_HALF = re.compile(
    rb"N?K?(?:3c10|2at)(?:4cuda|3hip)|aoti_torch_\w*cuda|\0(?:hip(?:blas|fft|rand|solver|sparse)[A-Z]|rocblas_)"
)
_CALLS_A_LIBRARY = re.compile(rb"\0(hip(?:blas|fft|rand|solver|sparse|rtc)(?=[A-Z])|rocblas(?=_))")
# The interpreter has Python's symbols already. With the library too, a module would load a second copy of them.
_PYTHONS_LIBRARY = re.compile(r"(-l|.*/lib)python3[.\d]*(\.so[.\d]*)?")
_RELOCATABLE_DEVICE_CODE = re.compile(rb"__CLANG_OFFLOAD_BUNDLE__hip-|\.llvm\.offloading")
_TOOLKIT_FOLDER = re.compile(r"/(usr/local/cuda|opt/cuda|usr/lib/cuda|opt/rocm|opt/nvidia)[\w.-]*(/.*)?")
_LANDMARKS = ("crt/host_config.h", "hip/hip_version.h", "libcudart.so", "libamdhip64.so")
_FOR_THE_LINKER = re.compile(r"-[lL].*|-Wl,.*|--?shared|-static.*|[^-].*\.(o|a|so[.\d]*)")
_WITH_VALUE_FOR_THE_LINKER = ("-L", "-l", "-Xlinker", "-z", "-u")
_STRICT = ("-Wl,--no-undefined", "-Wl,-z,defs")
# A CMake build does not say where under site-packages a module will go.
_DEPTHS = range(1, 4)


def is_a_toolkits(folder: Path) -> bool:
    """Whether `folder` belongs to a CUDA or ROCm installation of the machine's."""
    return bool(_TOOLKIT_FOLDER.fullmatch(str(folder))) or any(os.path.lexists(folder / name) for name in _LANDMARKS)


def apart(flags: list[str]) -> tuple[list[str], list[str]]:
    """The flags of a command that compiles and links, as those for each step."""
    compiling: list[str] = []
    rest: list[str] = []
    words = iter(flags)
    for word in words:
        if word in _WITH_VALUE_FOR_THE_LINKER:
            rest += [word + next(words)] if word in ("-L", "-l") else [word, next(words)]
        else:
            (rest if _FOR_THE_LINKER.fullmatch(word) else compiling).append(word)
    return compiling, ["-shared" if word == "--shared" else word for word in rest]


def nothing(output: Path) -> None:
    """nvcc links device code in a step of its own. clang does it in the final link, so this step's object is empty."""
    run([*Toolkit.installed().clang(), "-x", "assembler", "-Wa,--noexecstack", "-c", os.devnull, "-o", output])


def link(argv: list[str]) -> None:
    toolkit = Toolkit.installed()
    folders = [toolkit.rocm_home / "lib", toolkit.prefix / "lib"]
    words = [kept for word in argv if (kept := _for_hip(word, toolkit, folders))]
    if "-shared" in words and any(map(_PYTHONS_LIBRARY.fullmatch, words)):
        words = [word for word in words if word not in _STRICT and not _PYTHONS_LIBRARY.fullmatch(word)]
    inputs = [Path(word).read_bytes() for word in words if word.endswith((".o", ".a")) and Path(word).is_file()]
    # The emulator's PyTorch brings none of them, so those that the objects call are named all the same.
    called = sorted({f"-l{name.decode()}" for data in inputs for name in _CALLS_A_LIBRARY.findall(data)})
    unnamed = [word for word in called if _for_hip(word, toolkit, folders)]
    words += [*(f"-L{folder}" for folder in folders), "-Wl,--as-needed", *unnamed, "-lamdhip64", "-Wl,--no-as-needed"]
    if any(map(_NEEDS_PYTORCHS_GPU_HALF.search, inputs)):
        # Here these two are names alone, so the linker cannot find every symbol.
        words = [*(word for word in words if word not in _STRICT), "-lc10_hip", "-ltorch_hip"]
    device_link = []
    if any(map(_RELOCATABLE_DEVICE_CODE.search, inputs)):
        targets = re.findall(r"[^;,\s]+", os.environ.get("PYTORCH_ROCM_ARCH", ""))
        device_link = ["-fgpu-rdc", *(f"--offload-arch={target}" for target in targets)]
    if "-shared" not in words or not Workspace.current():
        return hip.main([*words, *device_link]) if device_link else host.gxx(words)
    output = Path(words[words.index("-o") + 1])
    command = toolkit_link.extension_command(toolkit, words, output)
    if not any(folder.name.startswith("lib.") for folder in output.parents):
        places = (f"$ORIGIN/{'../' * depth}{name}" for depth in _DEPTHS for name in (*VENDOR_LIBRARY_FOLDERS, "../.."))
        command.append(f"-Wl,-rpath,{':'.join(places)}")
    if device_link:
        command += [*toolkit.hip_clang()[1:], *device_link, "--hip-link", "-no-hip-rt"]
    return run(command)


def _for_hip(word: str, toolkit: Toolkit, folders: list[Path]) -> str | None:
    if match := _CUDA_LIBRARY.fullmatch(word):
        (word,) = toolkit_link.with_hip_libraries([f"-l{match[1]}"])
    if _BROUGHT_BY_PYTORCH.fullmatch(word) and not any((folder / f"lib{word[2:]}.so").exists() for folder in folders):
        return None
    if word.startswith("-L/") and not Path(word[2:]).is_relative_to(toolkit.prefix) and is_a_toolkits(Path(word[2:])):
        return None
    if Workspace.current() and (match := re.fullmatch(r"-Wl,-rpath[,=](.*)", word)):
        relative = [folder for folder in match[1].split(":") if folder.startswith("$")]
        return f"-Wl,-rpath,{':'.join(relative)}" if relative else None
    return word
