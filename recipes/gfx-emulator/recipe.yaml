package:
  name: gfx-emulator
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    CXX=x86_64-conda-linux-gnu-g++ cmake -S . -B build -G Ninja \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
      -DROCM_HOME="$PREFIX/rocm"
    cmake --build build --parallel "$CPU_COUNT"
    cmake --install build

requirements:
  build:
    - gxx_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - ccache >=4.10
    - cmake >=3.25
    - ninja
  host:
    - gfx-rocm-headers ${{ rocm_headers }}.*
    - llvmdev ${{ llvm }}.*
  run:
    - libllvm${{ (llvm | split("."))[0] }} ${{ llvm }}.*
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  run_constraints:
    - hip-runtime-amd <0a0  # it has a libamdhip64 too
  ignore_run_exports:
    from_package: [gxx_impl_linux-64, sysroot_linux-64, llvmdev]

tests:
  - package_contents:
      files:
        - lib/libamdhip64.so.7

about:
  license: MIT
  summary: A HIP runtime that runs AMD GPUs' code objects on the CPU

extra:
  label: emulator
