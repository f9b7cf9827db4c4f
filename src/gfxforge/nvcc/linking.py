"""Links what was meant for CUDA's libraries with HIP's."""

import os
import re
from pathlib import Path

from ..hipcc import hip, host
from ..hipcc import link as toolkit_link
from ..hipcc.programs import run
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import Workspace

_HIP_LIBRARIES = {
    **dict.fromkeys(("cuda", "cudart", "cudadevrt"), "amdhip64"),
    **{f"cu{name}": f"hip{name.lower()}" for name in ("blas", "blasLt", "fft", "rand", "solver", "sparse")},
    **{"nvrtc": "hiprtc", "nccl": "rccl", "c10_cuda": "c10_hip", "torch_cuda": "torch_hip"},
    **dict.fromkeys(("culibos", "nvToolsExt"), ""),
}
_CUDA_LIBRARY = re.compile(rf"(?:-l|.*/lib)({'|'.join(_HIP_LIBRARIES)})(?:_static)?(?:\.a|\.so[.\d]*)?")
# PyTorch's GPU library brings these with it, so a module that needs that library need not name them.
_BROUGHT_BY_PYTORCH = re.compile(r"-l(hip(blas|blaslt|fft|rand|solver|sparse|rtc)|rocblas|)")
_NEEDS_PYTORCHS_GPU_HALF = re.compile(
    rb"N?K?(?:3c10|2at)(?:4cuda|3hip)|aoti_torch_\w*cuda|\0(?:hip(?:blas|fft|rand|solver|sparse)[A-Z]|rocblas_)"
)
_CALLS_A_LIBRARY = re.compile(rb"\0(hip(?:blas|fft|rand|solver|sparse|rtc)(?=[A-Z])|rocblas(?=_))")
_TOOLKIT_FOLDER = re.compile(r"/(usr/local/cuda|opt/cuda|usr/lib/cuda|opt/rocm|opt/nvidia)[\w.-]*(/.*)?")
_LANDMARKS = ("crt/host_config.h", "hip/hip_version.h", "libcudart.so", "libamdhip64.so")
_FOR_THE_LINKER = re.compile(r"-[lL].*|-Wl,.*|--?shared|-static.*|[^-].*\.(o|a|so[.\d]*)")
_FOR_BOTH = ("-fopenmp", "-pthread")
_WITH_VALUE_FOR_THE_LINKER = ("-L", "-l", "-Xlinker", "-z", "-u")
_FOR_CLANG_ALONE = ("-fgpu", "-gline", "--offload")


def is_a_toolkits(folder: Path) -> bool:
    """Whether `folder` belongs to a CUDA or ROCm installation of the machine's."""
    return bool(_TOOLKIT_FOLDER.fullmatch(str(folder))) or any(os.path.lexists(folder / name) for name in _LANDMARKS)


def apart(flags: list[str]) -> tuple[list[str], list[str]]:
    """The flags of a command that compiles and links, as those for each step."""
    compiling: list[str] = []
    rest = [word for word in flags if word in _FOR_BOTH]
    words = iter(flags)
    for word in words:
        if word in _WITH_VALUE_FOR_THE_LINKER:
            rest += [word + next(words)] if word in ("-L", "-l") else [word, next(words)]
        else:
            (rest if _FOR_THE_LINKER.fullmatch(word) else compiling).append(word)
    return compiling, rest


def nothing(output: Path) -> None:
    """nvcc links device code in a step of its own. clang does it in the final link, so this step's object is empty."""
    run([*Toolkit.installed().clang(), "-x", "assembler", "-Wa,--noexecstack", "-c", os.devnull, "-o", output])


def link(argv: list[str]) -> None:
    toolkit = Toolkit.installed()
    folders = [toolkit.rocm_home / "lib", toolkit.prefix / "lib"]
    words = [kept for word in argv if (kept := _for_hip(word, toolkit, folders))]
    inputs = toolkit_link.inputs_of(words)
    # The emulator's PyTorch brings none of them, so those that the objects call are named all the same.
    called = sorted({f"-l{name.decode()}" for data in inputs for name in _CALLS_A_LIBRARY.findall(data)})
    unnamed = [word for word in called if _for_hip(word, toolkit, folders)]
    words += [*(f"-L{folder}" for folder in folders), "-Wl,--as-needed", *unnamed, "-lamdhip64", "-Wl,--no-as-needed"]
    if "-shared" in words:
        words += ["-lc10_hip", "-ltorch_hip"] if any(map(_NEEDS_PYTORCHS_GPU_HALF.search, inputs)) else []
        words = toolkit_link.without_python(words)
    if "-shared" in words and Workspace.current():
        host.gxx(words)
    elif device_link := toolkit_link.device_link_flags(words):
        hip.main([*words, *device_link])
    else:
        host.gxx([*words, *toolkit_link.run_paths(toolkit)])


def _for_hip(word: str, toolkit: Toolkit, folders: list[Path]) -> str | None:
    if match := _CUDA_LIBRARY.fullmatch(word):
        word = f"-l{_HIP_LIBRARIES[match[1]]}"
    if _BROUGHT_BY_PYTORCH.fullmatch(word) and not any((folder / f"lib{word[2:]}.so").exists() for folder in folders):
        return None
    if word.startswith("-L/") and not Path(word[2:]).is_relative_to(toolkit.prefix) and is_a_toolkits(Path(word[2:])):
        return None
    return None if word.startswith(_FOR_CLANG_ALONE) else "-shared" if word == "--shared" else word
