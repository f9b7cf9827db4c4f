version: 1
suppressions:
  - {kernel: blur, file: ops.cu, line: 12, kind: lds-race, reason: Every wave writes the same sum.}
