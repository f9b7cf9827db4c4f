package:
  name: tensorpipe-rocm-tests
  version: "0.0.20250815"

source:
  path: sources

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
    content: |
      bash "$PWD/port/hipify.sh"
      CXX=$PREFIX/rocm/bin/gfx-g++ cmake -S "$RECIPE_DIR" -B build -GNinja -DUPSTREAM="$PWD/upstream" -DGFX=${{ gfx }} \
        -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX"
      cmake --build build --parallel "$CPU_COUNT" --target install
  dynamic_linking:
    rpaths:
      - lib/
      - lib/python${{ python }}/site-packages/torch/lib/
      - lib/python${{ python }}/site-packages/_rocm_sdk_core/lib/

requirements:
  build: [cmake >=3.25, libarchive, perl]
  host: [gfx-toolkit, tensorpipe-rocm, gtest 1.17.*, gmock 1.17.*]
  run:
    - ${{ gfx }}
    - tensorpipe-rocm 0.0.20250815.*
    - gtest 1.17.*
    - gmock 1.17.*
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  ignore_run_exports:
    from_package: [gmock, gtest, libarchive, perl]

tests:
  - package_contents:
      bin: [tensorpipe-hip-test]

about:
  license: BSD-3-Clause AND Apache-2.0
  license_file: [upstream/LICENSE.txt, upstream/third_party/libnop/LICENSE]
  summary: Upstream's tests of TensorPipe's basic and same-process GPU channels, for ${{ gfx }}
  homepage: https://github.com/pytorch/tensorpipe

extra:
  gpu_code: true
  on_request: true
