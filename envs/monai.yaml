version: 1
summary: MONAI with its GPU kernels
conda:
  - monai-rocm
  # MONAI reads and writes NIfTI through it.
  - nibabel
  - pip
  # `gfxforge test` runs the kernel suites with the prefix's own pytest.
  - pytest
