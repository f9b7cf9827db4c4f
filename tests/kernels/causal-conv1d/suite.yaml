version: 1
module: "causal_conv1d"
distribution: "causal-conv1d"
