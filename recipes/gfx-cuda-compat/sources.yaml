version: 1
sources:
  - bundled: src/gfxforge/nvcc
