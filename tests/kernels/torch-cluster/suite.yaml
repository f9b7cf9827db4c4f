version: 1
module: torch_cluster
distribution: torch-cluster
complete: true
