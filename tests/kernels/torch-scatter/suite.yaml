version: 1
module: "torch_scatter"
distribution: "torch-scatter"
