package:
  name: tensorpipe-rocm
  version: "0.0.20250815"

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="") }}
    content: |
      cp -r "$RECIPE_DIR/port" .
      bash "$PWD/port/hipify.sh"
      CC=$PREFIX/rocm/bin/gfx-gcc CXX=$PREFIX/rocm/bin/gfx-g++ PKG_CONFIG_LIBDIR=$PREFIX/lib/pkgconfig \
        cmake -S port -B build -GNinja -DUPSTREAM="$PWD/upstream" -DTP_USE_ROCM=ON -DCMAKE_INSTALL_PREFIX="$PREFIX" \
          -DCMAKE_CXX_FLAGS="-O2 -DNDEBUG" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
          -DCMAKE_UNITY_BUILD_RELOCATABLE=ON
      cmake --build build --parallel "$CPU_COUNT" --target install
      # conda-forge's libtorch has a share/cmake/Tensorpipe of its own.
      mkdir -p "$PREFIX/lib/cmake"
      mv "$PREFIX/share/cmake/Tensorpipe" "$PREFIX/lib/cmake/"
  dynamic_linking:
    rpaths:  # the HIP runtime of the emulator, of pytorch.org's wheels, and of AMD's
      - lib/
      - lib/python${{ python }}/site-packages/torch/lib/
      - lib/python${{ python }}/site-packages/_rocm_sdk_core/lib/

requirements:
  build: [cmake >=4, libarchive, perl, pkg-config]
  host: [gfx-toolkit, libuv 1.52.*]
  run:
    - gfx-runtime
    - gfx-rocm-headers
    - python ${{ python }}.*
    - libuv >=1.52,<2
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  ignore_run_exports:
    from_package: [libarchive, libuv, perl]

tests:
  - package_contents:
      files:
        - bin/tensorpipe-transfer
        - lib/libtensorpipe{,_hip}.so
        - lib/cmake/Tensorpipe/TensorpipeConfig.cmake
        - include/tensorpipe-rocm/tensorpipe/tensorpipe_hip.h

about:
  license: BSD-3-Clause AND Apache-2.0
  license_file: [upstream/LICENSE.txt, upstream/third_party/libnop/LICENSE]
  summary: TensorPipe with its basic and same-process GPU channels, for ROCm
  homepage: https://github.com/pytorch/tensorpipe
