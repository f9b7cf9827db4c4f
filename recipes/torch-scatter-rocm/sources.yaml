version: 1
sources:
  - pypi: "torch-scatter"
    file: "torch_scatter-2.1.2.tar.gz"
    sha256: "69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47"
