version: 1
sources:
  - pypi: cupy-rocm-7-0
    when: {python: "3.12"}
    file: cupy_rocm_7_0-14.2.0-cp312-cp312-manylinux2014_x86_64.whl
    sha256: 4912fcd48491adc332ebc7ed6f1d7487545ee2b9cf6fcc906b7827dbe182fe7f
  - pypi: cupy-rocm-7-0
    when: {python: "3.13"}
    file: cupy_rocm_7_0-14.2.0-cp313-cp313-manylinux2014_x86_64.whl
    sha256: c5b5fbd252284722d177836eda0efe45e4be5ab3d4b43e45b7de7919cd211d06
