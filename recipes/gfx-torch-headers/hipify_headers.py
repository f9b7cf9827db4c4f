"""Hipifies a copy of CPU PyTorch's CUDA headers, as PyTorch's own ROCm build does with its source tree."""

import os
import re
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

from torch.utils.hipify.hipify_python import hipify

# Each with its place in PyTorch's source tree, by which hipify v1 (up to 2.10) chooses how to rename: c10's classes
# become c10::hip's, and ATen's go on calling the device CUDA.
PLACES = {"c10": Path("c10"), "ATen": Path("aten/src/ATen")}
# Those under torch/ keep their names, so the compiler driver puts our copies ahead of CPU PyTorch's. Few have anything
# to change, and hipify is slow.
MAY_CHANGE = re.compile(rb"cuda|CUDA|nccl|NCCL|\bcu[A-Zbfrs]|\bCU[a-zA-Z_]|nvtx|nvrtc")
# A second include folder, inside the first.
API = "torch/csrc/api/include"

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
copied = {
    str(folder.relative_to(originals)): place / folder.relative_to(originals / top)
    for top, place in PLACES.items()
    for folder in (originals / top).glob("**/cuda")
}
for name, place in copied.items():
    shutil.copytree(originals / name, tree / place)
for path in (*originals.glob("torch/**/*.h"), *originals.glob("torch/**/*.hpp"), *originals.glob("torch/**/*.cuh")):
    if MAY_CHANGE.search(path.read_bytes()):
        (tree / path.relative_to(originals)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tree / path.relative_to(originals))
hipify(str(tree), output_directory=str(tree), includes=[f"{tree}/*"], hip_clang_launch=True, show_progress=False)

for name, place in copied.items():
    shutil.copytree(tree / str(place).replace("cuda", "hip"), rocm / "include" / name.replace("cuda", "hip"))
for header in (path.relative_to(tree) for path in tree.glob("torch/**/*.*")):
    if (originals / header).exists() and (tree / header).read_bytes() != (originals / header).read_bytes():
        overlaid = rocm / "torch-overlay" / (header.relative_to(API) if header.is_relative_to(API) else header)
        overlaid.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree / header, overlaid)
for name, text in GENERATED.items():
    (rocm / "include" / name).parent.mkdir(parents=True, exist_ok=True)
    (rocm / "include" / name).write_text(f"#pragma once\n{text}")

licences = [file for file in distribution("torch").files or () if ".dist-info" in str(file) and file.name == "LICENSE"]
shutil.copy(min(licences, key=lambda file: len(file.parts)).locate(), "LICENSE")
