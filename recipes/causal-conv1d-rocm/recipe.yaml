package:
  name: causal-conv1d-rocm
  version: "1.7.0"

source:
  path: "sources/causal_conv1d-1.7.0.tar.gz"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
    content: gfx-build-extension ${{ gfx }}
  dynamic_linking:
    binary_relocation: false

requirements:
  host:
    - gfx-toolkit
    - python ${{ python }}.*
    - pip
    - setuptools
    - wheel
    - if: route == "cross"
      then:
        - gfx-cuda-compat
        - gfx-torch-headers ${{ pytorch }}.*
        - pytorch ==${{ pytorch }} cpu*
        - pybind11 ${{ pybind11 }}.*
  run:
    - ${{ gfx }}
    - gfx-runtime ${{ (pytorch | split("."))[:2] | join(".") }}.*
    - gfx-activation
    - python ${{ python }}.*
    - python_abi ${{ python }}.* *_cp${{ python | version_to_buildstring }}
    - packaging
    - ninja
    - triton-rocm
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - causal-conv1d <0a0
    - causal_conv1d <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: BSD-3-Clause
  license_file: ["LICENSE"]
  summary: "Causal depthwise conv1d in CUDA, with a PyTorch interface"
  homepage: "https://github.com/Dao-AILab/causal-conv1d"

extra:
  gpu_code: true
  pypi: ["causal-conv1d"]
