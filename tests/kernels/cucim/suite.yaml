# For hipCIM and cucim-rocm alike. Their kernels are compiled at run time, and CuPy's driver module loads them.
version: 1
module: cucim
extensions: [cupy_backends.cuda.api.driver]
known_findings:
  # CuPy's ndimage.label has the same two kernels as cuCIM's measure.label.
  - kernel: "*_label_count"
    kind: global-race
    reason: A pixel shortens its link to the root while others follow it, and both links lead there.
  - kernel: "*_label_connect"
    kind: global-race
    reason: It follows links with plain reads while others join trees. A stale root fails its atomicCAS, and it tries again.
