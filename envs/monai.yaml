version: 1
summary: MONAI with its GPU kernels
conda:
  - monai-rocm
  - pip
  # `gfxforge test` runs the kernel suites with the prefix's own pytest.
  - pytest
