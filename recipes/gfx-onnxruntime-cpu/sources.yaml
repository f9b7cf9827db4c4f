version: 1
sources:
  - pypi: onnxruntime
    file: onnxruntime-1.29.0-cp312-cp312-manylinux_2_28_x86_64.whl
    sha256: 2b80d8c7ec2cc7438e4da3760b88c24568cba72c9ace96d668800a6c79419acb
