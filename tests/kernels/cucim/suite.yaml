# For hipCIM and cucim-rocm alike. Their kernels are compiled at run time, and CuPy's driver module loads them.
version: 1
module: cucim
extensions: [cupy_backends.cuda.api.driver]
known_findings:
  - kernel: cucim_skimage_measure_label_count
    kind: global-race
    reason: A pixel shortens its link to the root while others follow it, and both links lead there.
  - kernel: cupyx_scipy_ndimage_label_count
    kind: global-race
    reason: It is CuPy's copy of the same kernel.
