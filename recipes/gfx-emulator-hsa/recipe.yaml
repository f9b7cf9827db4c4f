package:
  name: gfx-emulator-hsa
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    mkdir hip && mv settings.* hip/
    bsdtar -xOf libhsa-runtime-dev_*.deb 'data.tar.*' | bsdtar -xf - ./usr/include
    CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++ cmake -S hsa -B build -G Ninja \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
      -DHSA_INCLUDE_DIR="$PWD/usr/include"
    cmake --build build --parallel "$CPU_COUNT"
    cmake --install build

requirements:
  build:
    - gxx_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - ccache >=4.10
    - cmake >=3.25
    - libarchive
    - ninja
  host:
    - llvmdev ${{ llvm }}.*
  run:
    - libllvm${{ (llvm | split("."))[0] }} ${{ llvm }}.*
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  ignore_run_exports:
    from_package: [gxx_impl_linux-64, sysroot_linux-64, libarchive, llvmdev]

tests:
  - package_contents:
      files:
        - lib/gfx-hip-amd/{libhsa-runtime64.so.1,libgfx-choose-amd.so,libgfx-choose-hsa.so,libgfx-for-rccl.so}
        - lib/gfx-hip-amd/topology/8/8/io_links/7/properties

about:
  license: MIT
  summary: An HSA runtime that runs AMD GPUs' code objects on the CPU

extra:
  label: emulator
  on_request: true
