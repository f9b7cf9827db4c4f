package:
  name: torch-cluster-rocm
  version: "1.6.3"

source:
  path: "sources/torch_cluster-1.6.3.tar.gz"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
      FORCE_ONLY_CUDA: "1"  # the GPU's modules hold the CPU's code too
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
    - scipy
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - torch-cluster <0a0
    - torch_cluster <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: MIT
  license_file: ["LICENSE"]
  summary: "PyTorch Extension Library of Optimized Graph Cluster Algorithms"
  homepage: "https://github.com/rusty1s/pytorch_cluster"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["torch-cluster"]
