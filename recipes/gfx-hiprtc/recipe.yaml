package:
  name: gfx-hiprtc
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library libhiprtc.so.7 hipRTC
    # It asks the runtime which card to compile for, and opens that as libamdhip64.so.
    patchelf --force-rpath --set-rpath '$ORIGIN:$ORIGIN/gfx-emulator' "$PREFIX/lib/libhiprtc.so.7"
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
    - gfx-comgr ${{ rocm_headers }}.*
    - gfx-emulator ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/libhiprtc.so.7

about:
  license: MIT
  license_file: licenses/
  summary: hipRTC, from Debian's build, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
