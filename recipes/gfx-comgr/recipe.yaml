package:
  name: gfx-comgr
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    $cc "$RECIPE_DIR/llvm.c" -o "$PREFIX/lib/libgfx-comgr-llvm.so"
    install_library libamd_comgr.so.3 comgr libgfx-comgr-llvm.so
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  build:
    - gcc_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - libarchive
    - patchelf
    - python 3.12.*
  run:
    - gfx-rocm-base ${{ rocm_headers }}.*
    - libllvm22 ${{ llvm }}.*
    - libzlib >=1.3
    - zstd >=1.5.6
  run_constraints:
    - rocm-comgr <0a0
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/libamd_comgr.so.3

about:
  license: Apache-2.0 WITH LLVM-exception
  license_file: licenses/
  summary: AMD's code object manager, from Debian's build, on conda-forge's LLVM
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
