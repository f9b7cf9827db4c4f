package:
  name: lantern-libtorch
  version: ${{ libtorch }}

source:
  path: sources/libtorch
  target_directory: libtorch
  use_gitignore: false

build:
  number: ${{ number }}
  string: rocm${{ libtorch_rocm | replace(".", "") }}_h${{ inputs }}_${{ number }}
  script: |
    mkdir -p "$PREFIX/opt"
    mv libtorch "$PREFIX/opt/r-torch"
  # The vendor's files, byte for byte.
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  run:
    - __glibc >=${{ sysroot }}

tests:
  - package_contents:
      files:
        - opt/r-torch/lib/lib{torch,torch_hip,amdhip64}.so
        - opt/r-torch/include/c10/hip/HIPStream.h

about:
  license: BSD-3-Clause AND MIT
  summary: PyTorch's libtorch for ROCm ${{ libtorch_rocm }}, with the ROCm libraries that it bundles, laid out for R torch
  homepage: https://pytorch.org

extra:
  on_request: true
