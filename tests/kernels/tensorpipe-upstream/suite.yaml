version: 1
package: tensorpipe-rocm-tests
backends: [hardware, emulator]
known_findings:
  - kernel: _slowKernel
    kind: global-race
    reason: It only keeps a stream busy. Its threads add up each other's bytes, and nothing uses the sums.
  - kernel: _slowKernel
    kind: uninitialised-read
    reason: It only keeps a stream busy, and nothing uses its sums.
