version: 1
summary: R torch on ROCm
# conda-forge's r-torch is 0.13, whose libtorch has code for no newer card. That libtorch brings its own ROCm.
architectures: [gfx90a]
stacks: [rocm72, rocm100]
runtimes: [rocm]
conda:
  - lantern-rocm
  - r-torch
  # `gfxforge test` drives R from the prefix's own pytest.
  - pytest
  - python 3.12.*
