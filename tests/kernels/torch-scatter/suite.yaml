version: 1
module: "torch_scatter"
distribution: "torch-scatter"
known_findings:
  - kernel: "*_arg_*kernel"
    kind: global-race
    reason: Every element that ties for the extreme writes its own index, and any of them is right.
