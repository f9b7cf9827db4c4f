package:
  name: gfx-rocm-headers
  version: ${{ rocm_headers }}

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: build.sh
  dynamic_linking:
    binary_relocation: false

requirements:
  build:
    - gcc_impl_linux-64 ${{ gcc }}.*
    - binutils_impl_linux-64 ${{ binutils }}.*
    - sysroot_linux-64 ${{ sysroot }}.*
    - libarchive
  ignore_run_exports:
    from_package: [gcc_impl_linux-64, sysroot_linux-64, libarchive]

tests:
  - package_contents:
      files:
        - rocm/include/hip/hip_runtime.h
        - rocm/include/{thrust/sort.h,rocprim/rocprim.hpp,hipcub/hipcub.hpp,hipblas/hipblas.h}
        - rocm/lib/libamdhip64.so
        - rocm/share/libamdhip64.map

about:
  license: MIT AND Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND BSL-1.0 AND NCSA AND CC0-1.0
  license_file: licenses/
  summary: ROCm's HIP and math headers, and a libamdhip64 to link against
  homepage: https://github.com/ROCm/ROCm
