package:
  name: gfx-rocm-base
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    install_library libroctx64.so.4 ROCTX
    $cc "$RECIPE_DIR/glibc.c" -Wl,--no-as-needed -lpthread -ldl -lrt -lm -o "$PREFIX/lib/libgfx-glibc.so"
    echo 'ROCTRACER_4.0 { global: roctracer_*; };' > roctracer.map
    $cc "$RECIPE_DIR/roctracer.c" -Wl,--version-script=roctracer.map,-soname=libroctracer64.so.4 \
      -o "$PREFIX/lib/libroctracer64.so.4"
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
    - libgcc >=14
    - libstdcxx >=14
    - __glibc >=2.28
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/libgfx-glibc.so
        - lib/libroctx64.so.4
        - lib/libroctracer64.so.4

about:
  license: MIT
  license_file: licenses/
  summary: What Debian's builds of ROCm's libraries need beside them, under the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
