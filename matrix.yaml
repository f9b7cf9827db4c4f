# Architectures, stacks, and what is available on which.
# A matrix.yaml in the current directory adds to this one, entry by entry.
version: 1
default_stack: rocm72

# `extends_locks: false` keeps an architecture or a stack out of the locks that exist already, unless they ask for it.
architectures:
  gfx908:
    cards: [MI100]
    wavefront: 64
    lds_bytes: 65536
    min_rocm: "4.0"
    emulated: true
    extends_locks: false
  gfx90a:
    cards: [MI210, MI250, MI250X]
    wavefront: 64
    lds_bytes: 65536
    min_rocm: "4.3"
    emulated: true
  gfx942:
    cards: [MI300A, MI300X, MI308X, MI325X]
    wavefront: 64
    lds_bytes: 65536
    min_rocm: "6.0"
    emulated: true
  gfx950:
    cards: [MI350X, MI355X]
    wavefront: 64
    lds_bytes: 163840
    min_rocm: "7.0"
    emulated: true
  gfx1100:
    cards: [W7800, W7900, RX7900XT, RX7900XTX]
    wavefront: 32
    lds_bytes: 65536
    min_rocm: "5.7"
    emulated: true
  gfx1151:
    cards: [8050S, 8060S, Strix Halo]
    wavefront: 32
    lds_bytes: 65536
    min_rocm: "7.0"
    emulated: true
    extends_locks: false
  gfx1201:
    cards: [R9700, RX9070, RX9070GRE, RX9070XT]
    wavefront: 32
    lds_bytes: 65536
    min_rocm: "6.3"
    emulated: true
    extends_locks: false
  gfx1250:
    cards: [MI450, MI455X]
    wavefront: 32
    lds_bytes: 327680
    min_rocm: "10.0"
    emulated: true
    extends_locks: false

# What goes with each PyTorch. A stack gets these, so a mismatched set cannot be locked.
# torchaudio 2.11 uses PyTorch's stable ABI, and serves the later releases too.
companions:
  "2.10.0": {torchvision: "0.25.0", torchaudio: "2.10.0", triton: "3.6.0"}
  "2.11.0": {torchvision: "0.26.0", torchaudio: "2.11.0", triton: "3.6.0"}
  "2.12.0": {torchvision: "0.27.0", torchaudio: "2.11.0", triton: "3.7.0"}
  "2.12.1": {torchvision: "0.27.1", torchaudio: "2.11.0", triton: "3.7.1"}
  "2.13.0":
    torchvision: "0.28.0"
    torchaudio: "2.11.0"
    triton: "3.7.1"
    builds:
      rocm10.0.0: {torchaudio: 2.11.0.2+rocm10.0.0, triton: 3.8.0+git4cff872c.rocm10.0.0}
  "2.14.0": {torchvision: "0.29.0", torchaudio: "2.11.0", triton: "3.8.0"}
  "2.14.1": {torchvision: "0.29.1", torchaudio: "2.11.0", triton: "3.8.0"}

stacks:
  rocm72:
    rocm: "7.2"
    pytorch: "2.13.0"
    python: "3.12"
    # The oldest amdgpu driver that it runs on. AMD numbered drivers by ROCm release up to 6.4, then from 30.10.
    min_driver: "6.4"
    # The packages of recipes/vendor whose vendor lists the architectures that they serve.
    vendor:
      hipcim:
        title: hipCIM
        wheel: amd-hipcim
        version: "25.10.0"
        architectures: [gfx942, gfx950]
        otherwise: Use OpenSlide to read whole-slide images on this card.
      onnxruntime-migraphx:
        title: ONNX Runtime with MIGraphX
        wheel: onnxruntime-migraphx
        version: "1.23.2"
        architectures: [gfx90a, gfx942, gfx950, gfx1100]
        otherwise: Infinity's --engine torch needs no ONNX Runtime.
    # Where the wheels of recipes/vendor come from.
    indexes:
      pytorch: https://download.pytorch.org/whl/rocm7.2
      amd: https://pypi.amd.com/rocm-7.2.0/simple/
      onnxruntime: https://repo.radeon.com/rocm/manylinux/rocm-rel-7.2/
  rocm100:
    rocm: "10.0"
    pytorch: "2.13.0"
    python: "3.12"
    min_driver: "30.10"
    vendor:
      hipcim:
        title: hipCIM
        wheel: amd-hipcim
        version: "26.6.0"
        architectures: [gfx942, gfx950]
        otherwise: Use OpenSlide to read whole-slide images on this card.
      onnxruntime-migraphx:
        title: ONNX Runtime with MIGraphX
        wheel: onnxruntime-ep-migraphx
        version: "1.0.0+rocm10.0.0"
        architectures: [gfx942, gfx950, gfx1100]
        otherwise: Infinity's --engine torch needs no ONNX Runtime.
    indexes:
      pytorch: https://stable.repo.amd.com/rocm/whl-next/
      amd: https://pypi.amd.com/rocm-10.0.0/simple/
      onnxruntime: https://stable.repo.amd.com/rocm/onnxruntime/whl-next/
      migraphx: https://stable.repo.amd.com/rocm/migraphx/whl-next/
  # Frontier's.
  rocm71-torch210:
    rocm: "7.1"
    pytorch: "2.10.0"
    python: "3.12"
    min_driver: "6.4"
    extends_locks: false
    # What differs from the `toolchain` below.
    toolchain:
      pybind11: "3.0.1"  # conda-forge's PyTorch 2.10 allows no later one
    indexes:
      pytorch: https://download.pytorch.org/whl/rocm7.1
  rocm72-torch214:
    rocm: "7.2"
    pytorch: "2.14.1"
    python: "3.13"
    min_driver: "6.4"
    extends_locks: false
    indexes:
      pytorch: https://download.pytorch.org/whl/rocm7.2

# R torch -> libtorch -> ROCm -> the architectures that this libtorch has code for. It brings its own ROCm libraries,
# so the stacks do not apply.
r_torch:
  version: "0.13.0"  # conda-forge's r-torch
  table:
    "1.13.1":
      r_torch: ["0.10", "0.11"]
      rocm: "5.2"
      architectures: [gfx900, gfx906, gfx908, gfx90a, gfx1030]
      url: https://download.pytorch.org/libtorch/rocm5.2/libtorch-cxx11-abi-shared-with-deps-1.13.1%2Brocm5.2.zip
    "2.0.1":
      r_torch: ["0.12", "0.13"]
      rocm: "5.4.2"
      architectures: [gfx900, gfx906, gfx908, gfx90a, gfx1030]
      url: https://download.pytorch.org/libtorch/rocm5.4.2/libtorch-cxx11-abi-shared-with-deps-2.0.1%2Brocm5.4.2.zip
    "2.5.1":
      r_torch: ["0.14", "0.15"]
      rocm: "6.2"
      architectures: [gfx900, gfx906, gfx908, gfx90a, gfx942, gfx1030, gfx1100]
      url: https://download.pytorch.org/libtorch/rocm6.2/libtorch-cxx11-abi-shared-with-deps-2.5.1%2Brocm6.2.zip
    "2.7.1":
      r_torch: ["0.16"]
      rocm: "6.3"
      architectures: [gfx900, gfx906, gfx908, gfx90a, gfx942, gfx1030, gfx1100, gfx1101, gfx1102, gfx1200, gfx1201]
      url: https://download.pytorch.org/libtorch/rocm6.3/libtorch-cxx11-abi-shared-with-deps-2.7.1%2Brocm6.3.zip
    "2.8.0":
      r_torch: ["0.17"]
      rocm: "6.4"
      architectures: [gfx900, gfx906, gfx908, gfx90a, gfx942, gfx1030, gfx1100, gfx1101, gfx1102, gfx1200, gfx1201]
      url: https://download.pytorch.org/libtorch/rocm6.4/libtorch-shared-with-deps-2.8.0%2Brocm6.4.zip

# What recipes are built with, as recipe variables. A change rebuilds the recipes that use it.
toolchain:
  llvm: "22.1.0"
  gcc: "14.4.0"
  sysroot: "2.28"
  binutils: "2.46.1"
  # PyTorch 2.10 to 2.14 use pybind11's internals version 11; pybind11 3.1 has 12.
  pybind11: "3.0.4"
  rocm_headers: "7.2.4"
  rattler_build: "0.63.0"
