package:
  name: gfx-miopen
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library libMIOpen.so.1 MIOpen
    # conda-forge's Boost may be another release, or have files of the same names.
    for part in atomic filesystem; do
      theirs=libboost_$part.so.1.90.0 ours=libgfx-boost-$part.so.1.90.0
      patchelf --set-soname $ours --output $debian/$ours $debian/$theirs
      install_library $ours Boost
      patchelf --replace-needed $theirs $ours "$PREFIX/lib/libMIOpen.so.1"
    done
    # Debian removes the kernels that are written in assembly, and MIOpen's search would choose them all the same.
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"MIOPEN_DEBUG_GCN_ASM_KERNELS": "0"}' > "$PREFIX/etc/gfxforge/env.d/miopen.json"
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
    - gfx-activation
    - gfx-hiprtc ${{ rocm_headers }}.*
    - gfx-rocblas ${{ rocm_headers }}.*
    - bzip2
    - libsqlite
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/libMIOpen.so.1

about:
  license: MIT AND BSL-1.0
  license_file: licenses/
  summary: MIOpen, from Debian's build, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
