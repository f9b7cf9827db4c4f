package:
  name: gfx-rocblas
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    kernels=rocblas/5/library
    if [ -e "$debian/$kernels/TensileLibrary_lazy_${{ gfx }}.dat" ]; then
      mkdir -p "$PREFIX/lib/$kernels"
      mv "$debian/$kernels"/{*${{ gfx }}[.-]*,*_fallback.dat} "$PREFIX/lib/$kernels/"
      install_library librocblas.so.5 rocBLAS
    else
      $cc "$RECIPE_DIR/no_code.c" -o "$PREFIX/lib/libgfx-rocblas-no-code.so"
      mark libgfx-rocblas-no-code.so rocBLAS
      name_at=$(LC_ALL=C grep -obaP -m1 '\x00hipGetDevice\x00' $debian/librocblas.so.5 | cut -d: -f1)
      printf gfxLacksCode | dd of=$debian/librocblas.so.5 bs=1 seek=$((name_at + 1)) conv=notrunc
      install_library librocblas.so.5 rocBLAS libgfx-rocblas-no-code.so
    fi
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
    - gfx-emulator ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/librocblas.so.5

about:
  license: MIT AND BSD-3-Clause
  license_file: licenses/
  summary: rocBLAS with its kernels for ${{ gfx }}, from Debian's build, for the emulator
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
