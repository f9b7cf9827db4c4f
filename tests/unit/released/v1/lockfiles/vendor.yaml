version: 1
wheels:
  - stack: rocm72
    name: cupy-rocm-7-0
    version: 14.2.0
    file: cupy_rocm_7_0-14.2.0-cp312-cp312-manylinux2014_x86_64.whl
    sha256: 4912fcd48491adc332ebc7ed6f1d7487545ee2b9cf6fcc906b7827dbe182fe7f
    requires: [numpy]
