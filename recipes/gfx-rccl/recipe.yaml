package:
  name: gfx-rccl
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    python "$RECIPE_DIR/keep_one_card.py" $debian/librccl.so.1 ${{ gfx }}
    $cc "$RECIPE_DIR/node.c" -I. -pthread -o "$PREFIX/lib/libgfx-rccl-node.so"
    name_at=$(LC_ALL=C grep -obaP -m1 '\x00getenv\x00' $debian/librccl.so.1 | cut -d: -f1)
    printf gfxenv | dd of=$debian/librccl.so.1 bs=1 seek=$((name_at + 1)) conv=notrunc
    install_library librccl.so.1 RCCL
    patchelf --replace-needed librocm_smi64.so.7 libgfx-rccl-node.so "$PREFIX/lib/librccl.so.1"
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
    - ${{ gfx }}
    - gfx-rocm-base ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/librccl.so.1
        - rocm/include/rccl/rccl.h

about:
  license: BSD-3-Clause AND MIT AND Apache-2.0 WITH LLVM-exception
  license_file: licenses/
  summary: RCCL with its kernels for ${{ gfx }}, from Debian's build, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
