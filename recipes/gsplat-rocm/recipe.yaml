package:
  name: gsplat-rocm
  version: "1.5.3"

source:
  path: "sources/gsplat-1.5.3.tar.gz"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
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
    - ninja
    - numpy
    - jaxtyping
    - rich >=12
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - gsplat <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, setuptools, wheel]

about:
  license: Apache-2.0 AND MIT
  license_file: ["LICENSE", "gsplat/cuda/csrc/third_party/glm/copying.txt"]
  summary: "Python package for differentiable rasterization of gaussians"
  homepage: "https://github.com/nerfstudio-project/gsplat"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["gsplat"]
