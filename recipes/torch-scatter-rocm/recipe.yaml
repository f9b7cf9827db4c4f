package:
  name: torch-scatter-rocm
  version: "2.1.2"

source:
  path: "sources/torch_scatter-2.1.2.tar.gz"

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
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - torch-scatter <0a0
    - torch_scatter <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: MIT
  license_file: ["LICENSE"]
  summary: "PyTorch Extension Library of Optimized Scatter Operations"
  homepage: "https://github.com/rusty1s/pytorch_scatter"

extra:
  gpu_code: true
  pypi: ["torch-scatter"]
