package:
  name: gfx-migraphx
  version: "7.1.1"

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    . ./repack.sh
    unpack
    mv $debian/migraphx/lib/* $debian/
    # conda-forge's protobuf may have a file of the same name.
    patchelf --set-soname libgfx-protobuf.so.32 --output $debian/libgfx-protobuf.so.32 $debian/libprotobuf.so.32
    install_library libgfx-protobuf.so.32 protobuf

    # Debian's hipBLASLt has no code for gfx942, so every product goes to rocBLAS.
    x86_64-conda-linux-gnu-nm -Duj $debian/libmigraphx_gpu.so.2014000 | sed -nE 's/.*hipblas(Lt|lt).*/LACKS(&)/p' > lacking.h
    $cc -I. "$RECIPE_DIR/no_hipblaslt.c" -o "$PREFIX/lib/libgfx-migraphx-no-hipblaslt.so"
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"MIGRAPHX_SET_GEMM_PROVIDER": "rocblas"}' > "$PREFIX/etc/gfxforge/env.d/migraphx.json"

    for library in libmigraphx_c.so.3 libmigraphx{,_device,_gpu,_onnx,_ref,_tf}.so.2014000; do
      install_library $library MIGraphX
      # Debian built it on ROCm 6, and all that it calls there is the same in ROCm 7.
      patchelf --replace-needed libamdhip64.so.{6,7} --replace-needed libhiprtc.so.{6,7} \
        --replace-needed librocblas.so.{4,5} --replace-needed lib{,gfx-}protobuf.so.32 \
        --replace-needed libhipblaslt.so.1 libgfx-migraphx-no-hipblaslt.so "$PREFIX/lib/$library"
    done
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
    - gfx-miopen ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive, python]

tests:
  - package_contents:
      files:
        - lib/libmigraphx_c.so.3
        - lib/libmigraphx_gpu.so.2014000

about:
  license: MIT AND BSD-3-Clause
  license_file: licenses/
  summary: MIGraphX 2.14, from Debian's build, for the emulator
  homepage: https://github.com/ROCm/AMDMIGraphX

extra:
  label: emulator
  on_request: true
