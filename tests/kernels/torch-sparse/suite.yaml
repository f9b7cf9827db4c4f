version: 1
module: torch_sparse
distribution: torch-sparse
