version: 1
package: lantern-rocm
hip_runtime: opt/r-torch/lib/libamdhip64.so
backends: [hardware, emulator]
