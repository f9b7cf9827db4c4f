package:
  name: gfx-cuda-compat
  version: "1"

source:
  path: sources

build:
  number: ${{ number }}
  string: py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  script:
    file: build.sh
    env:
      PYTHON_VERSION: ${{ python }}

requirements:
  # The table of names, and the headers under CUDA's names, are made from PyTorch's and ROCm's.
  host:
    - gfx-toolkit
    - gfx-torch-headers ${{ pytorch }}.*
    - python ${{ python }}.*
    - pytorch ==${{ pytorch }} cpu*
  run:
    - gfx-toolkit
    - python ${{ python }}.*
  run_constraints:
    - pytorch ${{ pytorch }}.*
  ignore_run_exports:
    from_package: [python, pytorch]

tests:
  - package_contents:
      files:
        - cuda/bin/nvcc
        - cuda/names.json
        - cuda/include/ATen/cuda/CUDAContext.h
        - rocm/libexec/nvcc/include/gfxforge/warp.h

about:
  license: MIT
  summary: An nvcc and a CUDA_HOME that translate CUDA's spelling and compile it for AMD GPUs
