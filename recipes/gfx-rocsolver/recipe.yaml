package:
  name: gfx-rocsolver
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library librocsolver.so.0 rocSOLVER
    install_library libhipsolver.so.1 hipSOLVER
    # conda-forge's fmt may be another release, or have a file of the same name.
    mv "$(readlink -f $debian/libfmt.so.11)" $debian/libgfx-fmt.so.11
    patchelf --set-soname libgfx-fmt.so.11 $debian/libgfx-fmt.so.11
    install_library libgfx-fmt.so.11 fmt
    patchelf --replace-needed libfmt.so.11 libgfx-fmt.so.11 "$PREFIX/lib/librocsolver.so.0"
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
    - gfx-rocblas ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/librocsolver.so.0
        - lib/libhipsolver.so.1

about:
  license: BSD-2-Clause AND MIT
  license_file: licenses/
  summary: rocSOLVER and hipSOLVER, from Debian's builds, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
