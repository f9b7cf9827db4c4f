package:
  name: torch-sparse-rocm
  version: "0.6.18"

source:
  path: "sources/torch_sparse-0.6.18.tar.gz"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
      FORCE_ONLY_CUDA: "1"  # the GPU's modules hold the CPU's code too
    content: gfx-build-extension ${{ gfx }} --as-cuda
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
    - torch-scatter-rocm
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - torch-sparse <0a0
    - torch_sparse <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: MIT AND Apache-2.0
  license_file: ["LICENSE", "third_party/parallel-hashmap/LICENSE"]
  summary: "PyTorch Extension Library of Optimized Autograd Sparse Matrix Operations"
  homepage: "https://github.com/rusty1s/pytorch_sparse"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["torch-sparse"]
