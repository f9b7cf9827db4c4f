version: 1
module: monai
extensions: [monai._C]
complete: true
known_findings:
  - kernel: createMatrix
    kind: global-race
    reason: hashTableInsert writes a key and unlocks its slot with no fence between.
  - kernel: cleanHashTable
    kind: global-race
    reason: It rewrites entries that other workgroups read, and the old and the new name the same key.
  - kernel: pushpull_kernel
    kind: global-race
    reason: For a point outside, check1d clears two components of a 1-D gradient, and so the next point's.
