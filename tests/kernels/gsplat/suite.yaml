version: 1
module: gsplat
distribution: gsplat
known_findings:
  - kernel: rasterize_to_pixels_2dgs_bwd_kernel
    kind: global-race
    reason: It computes v_densify from sums that other waves are still adding to.
