package:
  name: gfx-toolkit
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script:
    file: build.sh

requirements:
  run:
    - gfx-rocm-headers ${{ rocm_headers }}.*
    - gfx-rocm-device-libs ${{ rocm_headers }}.*
    - clangxx ${{ llvm }}.*
    - clang-tools ${{ llvm }}.*
    - libclang13 ${{ llvm }}.*  # or clang-tools brings a second, newer LLVM
    - lld ${{ llvm }}.*
    - llvm-tools ${{ llvm }}.*
    - gxx_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - ccache >=4.10
    - ninja
    - python >=3.11

tests:
  - package_contents:
      files:
        - bin/hipcc
        - rocm/libexec/hipcc/__main__.py

about:
  license: MIT
  summary: hipcc and a ROCM_HOME, from conda-forge's clang and ROCm's headers and device libraries
