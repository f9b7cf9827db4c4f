"""Hipifies a copy of CPU PyTorch's CUDA headers, as PyTorch's own ROCm build does with its source tree."""

import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

from torch.utils.hipify.hipify_python import hipify

# Each with its place in PyTorch's source tree, by which hipify v1 (up to 2.10) chooses how to rename: c10's classes
# become c10::hip's, and ATen's go on calling the device CUDA.
COPIED = {"c10/cuda": "c10/cuda", "ATen/cuda": "aten/src/ATen/cuda", "ATen/native/cuda": "aten/src/ATen/native/cuda"}
# These keep their names, so the compiler driver puts our copies ahead of CPU PyTorch's. The stable ABI is among them.
IN_PLACE = ("torch/csrc/stable", "torch/csrc/inductor", "torch/csrc/cuda", "torch/headeronly/cuda")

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

tree = Path("headers").absolute()
originals = Path(sys.prefix, "include")
rocm = Path(os.environ["PREFIX"], "rocm")
for folder, place in (COPIED | {folder: folder for folder in IN_PLACE if (originals / folder).is_dir()}).items():
    shutil.copytree(originals / folder, tree / place)
hipify(str(tree), output_directory=str(tree), includes=[f"{tree}/*"], hip_clang_launch=True, show_progress=False)

for folder, place in COPIED.items():
    shutil.copytree(tree / place.replace("cuda", "hip"), rocm / "include" / folder.replace("cuda", "hip"))
for header in (path.relative_to(tree) for path in tree.glob("torch/**/*.h")):
    if (tree / header).read_bytes() != (originals / header).read_bytes():
        (rocm / "torch-overlay" / header).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree / header, rocm / "torch-overlay" / header)
for name, text in GENERATED.items():
    (rocm / "include" / name).parent.mkdir(parents=True, exist_ok=True)
    (rocm / "include" / name).write_text(f"#pragma once\n{text}")

licences = [file for file in distribution("torch").files or () if ".dist-info" in str(file) and file.name == "LICENSE"]
shutil.copy(min(licences, key=lambda file: len(file.parts)).locate(), "LICENSE")
