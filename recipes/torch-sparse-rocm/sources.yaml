version: 1
sources:
  - pypi: "torch-sparse"
    file: "torch_sparse-0.6.18.tar.gz"
    sha256: "2f14c510a6e93f404c6ea357210615b3c15a71731f9dbd86f25434e34fb5a741"
