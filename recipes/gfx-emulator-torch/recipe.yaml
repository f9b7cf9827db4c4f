package:
  name: gfx-emulator-torch
  version: ${{ pytorch }}

source:
  path: sources/torch

build:
  number: ${{ number }}
  string: py${{ python | version_to_buildstring }}_h${{ inputs }}_${{ number }}
  script: |
    CXX=x86_64-conda-linux-gnu-g++ cmake -S . -B build -G Ninja \
      -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
      -DPYTHON_WITH_CLANG="$BUILD_PREFIX/bin/python" -DROCM_HOME="$PREFIX/rocm" \
      -DSITE_PACKAGES=lib/python${{ python }}/site-packages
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
    - python-clang ${{ llvm }}.*  # reads what the headers export
    - python ${{ python }}.*
  host:
    # It links to the headers' empty libamdhip64, so that a new emulator does not rebuild it.
    - gfx-rocm-headers ${{ rocm_headers }}.*
    - gfx-torch-headers ${{ pytorch }}.*
    - libtorch ==${{ pytorch }} cpu*
  run:
    - gfx-emulator ${{ rocm_headers }}.*
    - pytorch ==${{ pytorch }} cpu*
    - python ${{ python }}.*
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=${{ sysroot }}
  ignore_run_exports:
    from_package: [gxx_impl_linux-64, sysroot_linux-64, libtorch]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/torch/lib/{libc10_hip.so,libtorch_hip.so}
        - lib/python${{ python }}/site-packages/gfxforge_emulator.pth

about:
  license: MIT
  summary: An emulated cuda device for CPU PyTorch

extra:
  label: emulator
