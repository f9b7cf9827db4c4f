# It compiles its kernels when they are first used, so it serves every card.
package:
  name: gfx-rocfft
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library librocfft.so.0 rocFFT
    install_library libhipfft.so.0 hipFFT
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
    - gfx-hiprtc ${{ rocm_headers }}.*
    - libsqlite >=3.40
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/librocfft.so.0
        - lib/libhipfft.so.0
        - rocm/include/hipfft/hipfft.h

about:
  license: MIT
  license_file: licenses/
  summary: rocFFT and hipFFT, from Debian's builds, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
