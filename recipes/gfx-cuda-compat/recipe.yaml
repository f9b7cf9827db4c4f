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
  run:
    - gfx-toolkit
    - python ${{ python }}.*

tests:
  - package_contents:
      files:
        - cuda/bin/nvcc
        - rocm/libexec/nvcc/include/hip/gfxforge/warp.h

about:
  license: MIT
  summary: An nvcc and a CUDA_HOME that translate CUDA's spelling and compile it for AMD GPUs
