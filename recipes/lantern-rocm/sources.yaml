version: 1
sources:
  - upstream: r-torch
    url: https://github.com/mlverse/torch/archive/refs/tags/v${{ r_torch }}.tar.gz
    holds:
      DESCRIPTION: "Version: ${{ r_torch }}"
