version: 1
sources:
  - pypi: "torch-cluster"
    file: "torch_cluster-1.6.3.tar.gz"
    sha256: "78d5a930a5bbd0d8788df8c6d66addd68d6dd292fe3edb401e3dacba26308152"
