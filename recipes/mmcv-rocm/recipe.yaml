package:
  name: mmcv-rocm
  version: "2.2.0"

source:
  path: "sources/mmcv-2.2.0.tar.gz"
  patches: [furthest-point-barrier.patch]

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
    - wheel
    - setuptools <82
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
    - addict
    - mmengine >=0.3.0
    - numpy
    - packaging
    - pillow
    - pyyaml
    - yapf
    - py-opencv >=3
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - mmcv <0a0
    - mmcv-full <0a0
    - mmcv-lite <0a0
  ignore_run_exports:
    from_package: [python, pytorch, pip, wheel, setuptools]

about:
  license: Apache-2.0
  license_file: ["LICENSE", "LICENSES.md"]
  summary: "OpenMMLab Computer Vision Foundation"
  homepage: "https://github.com/open-mmlab/mmcv"

extra:
  gpu_code: true
  gives_way: true
  pypi: ["mmcv"]
