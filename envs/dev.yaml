version: 1
summary: The HIP toolkit and PyTorch, for writing extensions
conda:
  - gfx-activation
  - gfx-runtime
  - gfx-toolkit
  - gfx-torch-headers
  - cmake
  - numpy
  - pip
  - pytest
  - setuptools
  - wheel
