# Architectures, stacks, and what is available on which.
# A matrix.yaml in the current directory adds to this one, entry by entry.
version: 1
default_stack: rocm72

architectures:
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
    emulated: false

stacks:
  rocm72:
    rocm: "7.2"
    pytorch: "2.13.0"
    python: "3.12"
    # The oldest amdgpu driver that it runs on. AMD numbered drivers by ROCm release up to 6.4, then from 30.10.
    min_driver: "6.4"
    hipcim:
      version: "25.10.0"
      architectures: [gfx942, gfx950]
    # Where the wheels of recipes/vendor come from.
    indexes:
      pytorch: https://download.pytorch.org/whl/rocm7.2
      amd: https://pypi.amd.com/rocm-7.2.0/simple/
  rocm100:
    rocm: "10.0"
    pytorch: "2.13.0"
    python: "3.12"
    min_driver: "30.10"
    hipcim:
      version: "26.6.0"
      architectures: [gfx942, gfx950]
    indexes:
      pytorch: https://stable.repo.amd.com/rocm/whl-next/
      amd: https://pypi.amd.com/rocm-10.0.0/simple/

# What recipes are built with, as recipe variables. A change rebuilds the recipes that use it.
toolchain:
  llvm: "22.1.0"
  gcc: "14.4.0"
  sysroot: "2.28"
  binutils: "2.46.1"
  # PyTorch 2.13 uses pybind11's internals version 11; pybind11 3.1 has 12.
  pybind11: "3.0.4"
  rocm_headers: "7.2.4"
  rattler_build: "0.63"
