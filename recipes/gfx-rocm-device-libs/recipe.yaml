package:
  name: gfx-rocm-device-libs
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  noarch: generic
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    bsdtar -xOf *.deb 'data.tar.*' | bsdtar -xf -
    cp usr/share/doc/*/copyright .
    mkdir -p "$PREFIX/rocm/amdgcn"
    cp -r usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode "$PREFIX/rocm/amdgcn/"

requirements:
  build:
    - libarchive

tests:
  - package_contents:
      files:
        - rocm/amdgcn/bitcode/ocml.bc
        - rocm/amdgcn/bitcode/ockl.bc

about:
  license: NCSA AND SunPro AND MIT AND Apache-2.0 WITH LLVM-exception
  license_file: copyright
  summary: ROCm's device libraries, as LLVM bitcode
  homepage: https://github.com/ROCm/llvm-project
