version: 1
summary: The HIP toolkit, PyTorch and Triton, for writing extensions
conda:
  - gfx-activation
  - gfx-runtime
  - gfx-toolkit
  - gfx-torch-headers
  - triton-rocm
  - cmake
  - make
  - numpy
  - pip
  - pytest
  - setuptools
  - wheel
