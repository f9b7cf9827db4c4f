context:
  version: "1.6.2"

package:
  name: monai-rocm
  version: ${{ version }}

source:
  path: sources/monai-${{ version }}.tar.gz
  patches: [resample-as-the-wheel.patch]

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}  # conda build passes on nothing unasked
      # Under HIP's default, the permutohedral filter ranks a value against its own fused copy, and comes out wrong.
      HIPCC_COMPILE_FLAGS_APPEND: -ffp-contract=on
    content: |
      BUILD_MONAI=1 gfx-build-extension ${{ gfx }} --stock
      # MONAI ignores its compiled operators unless this is set at run time too.
      mkdir -p "$PREFIX/etc/gfxforge/env.d"
      echo '{"BUILD_MONAI": "1"}' > "$PREFIX/etc/gfxforge/env.d/monai.json"
  dynamic_linking:
    binary_relocation: false  # the driver has set the run path

requirements:
  host:
    - gfx-toolkit
    - python ${{ python }}.*
    - pip
    - setuptools
    - if: route == "cross"
      then:
        - gfx-torch-headers ${{ pytorch }}.*
        - pytorch ==${{ pytorch }} cpu*
        - pybind11 ${{ pybind11 }}.*
  run:
    - ${{ gfx }}
    - gfx-runtime ${{ (pytorch | split("."))[:2] | join(".") }}.*
    - gfx-activation
    - gfx-toolkit  # GMM is compiled at run time
    - python ${{ python }}.*
    - python_abi ${{ python }}.* *_cp${{ python | version_to_buildstring }}
    - numpy >=1.24,<3
    - setuptools
    - libgcc >=14
    - libstdcxx >=14
    - _openmp_mutex >=4.5
    - __glibc >=${{ sysroot }}
  run_constraints:
    - monai <0a0
  ignore_run_exports:
    from_package: [python, pytorch]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/monai/_C.so
        - lib/python${{ python }}/site-packages/monai/_extensions/gmm/gmm_cuda.cu

about:
  license: Apache-2.0
  license_file: LICENSE
  summary: MONAI with its GPU operators compiled for ${{ gfx }}
  homepage: https://github.com/Project-MONAI/MONAI

extra:
  gpu_code: true
  pypi: [monai]
