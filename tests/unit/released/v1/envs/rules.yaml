version: 1
packages:
  - {pypi: [our-kernels-cu*], only: [gfx942], action: replace, with: our-kernels-rocm, same_version: true, reason: ours}
  - {conda: [our-logger], action: drop, cuda_only: false, reason: it needs a driver}
