"""Which libraries, symbols and names belong to ROCm, CUDA and PyTorch."""

import re

from gfxforge.core.errors import InputError
from gfxforge.matrix import Target

ROCM_LIBRARY = re.compile(
    r"lib(amdhip64|amd_comgr|amd_smi|hsa-runtime64|hsakmt|hip(blas|fft|rand|rtc|solver|sparse|tensor)\w*|MIOpen|rccl"
    r"|roc(blas|fft|rand|solver|sparse|jpeg|decode|tracer64|tx64|m_smi64|m-core|profiler[\w-]*)|migraphx\w*"
    r"|c10_hip|torch_hip)(-[0-9a-f]{8})?\.so"
)
CUDA_LIBRARY = re.compile(
    r"lib(cuda|cudart|cublas\w*|cudnn\w*|cufft\w*|cufile|cupti|curand|cusolver\w*|cusparse\w*|cutensor|nccl|nvrtc"
    r"|nvJitLink|nvToolsExt|nvinfer\w*|nvjpeg|npp\w+|c10_cuda|torch_cuda\w*)(-[0-9a-f]{8})?\.so"
)
TORCH_LIBRARY = re.compile(r"lib(c10|torch)(_(cpu|hip|cuda|python|global_deps))?\.so")
# Every Linux system has these, or the Python that loads an extension brings them.
SYSTEM_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|m|mvec|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+|python[\d.]+))\.so")
# Runtimes that keep state, so that two copies in a process disagree.
RUNTIME = re.compile(r"(libamdhip64|libamd_smi)(-[0-9a-f]{8})?\.so[\d.]*(-\w+)?$")

TORCH_SYMBOL = re.compile(
    r"_Z(T[VISWH]|GV|Thn?\d+_)?Z?N[KVRO]*(3c10|2at|5torch|6caffe2|8pybind116detail11type_casterIN(2at|3c10))"
    r"|aoti_torch_|_Z\d+THP|THP[A-Z]"
)

VENDOR_NAME = re.compile(r"(amd|amdsmi|hip|nvidia)(-|$)|rocm|hip(cim|blas|fft|rand)|.*-(rocm|migraphx)")
CUDA_PACKAGE = re.compile(
    r"(?!nvidia-ml-py)(.*-cu(da)?1\dx?|nvidia-.*|cuda-(version|toolkit|cudart|nvrtc|bindings)|cudatoolkit|cudnn|nccl"
    r"|libcu(blas|dnn|fft|rand|solver|sparse)|pytorch-(cuda|gpu)|__cuda)$"
)

_PROCESSOR = re.compile(r"(?<![a-z0-9])gfx[0-9a-f]{3,4}(?![a-z0-9])")


def is_bundled(location: str) -> bool:
    """A library that PyTorch or ROCm's SDK brings. Some serve a few cards only, and are called only there."""
    name = location.rpartition("/")[2]
    if TORCH_LIBRARY.match(name) or "migraphx" in name:
        return False
    return bool(ROCM_LIBRARY.match(name) or re.search(r"/(torch/lib|_rocm_sdk_\w+)/", location))


def processors_in(text: str) -> list[Target]:
    """The architectures that a name mentions, as `gfx942_h1a2b_0` does."""
    found = []
    for name in dict.fromkeys(_PROCESSOR.findall(text.lower())):
        try:
            found.append(Target.parse(name))
        except InputError:
            continue
    return found
