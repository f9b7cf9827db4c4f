package:
  name: gfx-hip-amd
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  # Its code is untouched: only what the loader reads is edited. lib/ is where our own runtime is.
  script: |
    . ./repack.sh
    unpack
    runtime="$PREFIX/lib/gfx-hip-amd/libamdhip64.so.7"
    install -D "$debian/libamdhip64.so.7" "$runtime"
    python older_glibc.py "$runtime"
    patchelf --add-needed libgfx-glibc.so "$runtime"
    patchelf --force-rpath --set-rpath '$ORIGIN:$ORIGIN/..' "$runtime"
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  build:
    - libarchive
    - patchelf
    - python 3.12.*
  run:
    - gfx-comgr ${{ rocm_headers }}.*
    - gfx-emulator-hsa ${{ rocm_headers }}.*
  ignore_run_exports:
    from_package: [libarchive, python]

tests:
  - package_contents:
      files:
        - lib/gfx-hip-amd/libamdhip64.so.7

about:
  license: MIT
  license_file: licenses/
  summary: AMD's HIP runtime, from Debian's build, on the emulated card
  homepage: https://github.com/ROCm/ROCm

extra:
  label: emulator
  on_request: true
