"""Hipifies a copy of CPU PyTorch's CUDA headers, as PyTorch's own ROCm build does with its source tree."""

import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

from torch.utils.hipify.hipify_python import hipify

FOLDERS = ("c10/cuda", "ATen/cuda", "ATen/native/cuda")

# A ROCm build writes the first two with CMake. Extensions still include the third, which CPU PyTorch lacks.
GENERATED = {
    "c10/hip/impl/hip_cmake_macros.h": "#define C10_CUDA_BUILD_SHARED_LIBS\n#define C10_HIP_BUILD_SHARED_LIBS\n",
    "ATen/hip/HIPConfig.h": (
        "#define AT_CUDNN_ENABLED() 0\n#define AT_CUSPARSELT_ENABLED() 0\n#define AT_HIPSPARSELT_ENABLED() 0\n"
        "#define AT_ROCM_ENABLED() 1\n#define AT_MAGMA_ENABLED() 0\n"
    ),
    "THH/THHAtomics.cuh": "#include <ATen/hip/Atomic.cuh>\n",
    "THH/THHDeviceUtils.cuh": "#include <ATen/ceil_div.h>\n#include <ATen/hip/DeviceUtils.cuh>\n",
}

copy = Path("headers").absolute()
include = Path(os.environ["PREFIX"], "rocm/include")
for folder in FOLDERS:
    shutil.copytree(Path(sys.prefix, "include", folder), copy / folder)
hipify(str(copy), output_directory=str(copy), includes=[f"{copy}/*"], hip_clang_launch=True, show_progress=False)
for folder in FOLDERS:
    shutil.copytree(copy / folder.replace("cuda", "hip"), include / folder.replace("cuda", "hip"))
for name, text in GENERATED.items():
    (include / name).parent.mkdir(parents=True, exist_ok=True)
    (include / name).write_text(f"#pragma once\n{text}")

licences = [file for file in distribution("torch").files or () if ".dist-info" in str(file) and file.name == "LICENSE"]
shutil.copy(min(licences, key=lambda file: len(file.parts)).locate(), "LICENSE")
