package:
  name: gfx-rocrand
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library librocrand.so.1 rocRAND
    install_library libhiprand.so.1 hipRAND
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
    - gfx-emulator ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/librocrand.so.1
        - lib/libhiprand.so.1

about:
  license: MIT AND BSD-3-Clause
  license_file: licenses/
  summary: rocRAND and hipRAND, from Debian's builds, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
