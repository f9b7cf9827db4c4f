# vendor/cupy-rocm.yaml is its twin for hardware.
package:
  name: cupy-rocm
  version: "14.2.0"

build:
  noarch: generic
  number: ${{ number }}
  string: emulator_h${{ inputs }}_${{ number }}

requirements:
  run:
    - cupy-rocm-core 14.2.0.*
    - gfx-hipblas
    - gfx-rocfft
    - gfx-rocrand
    - gfx-rocsparse

about:
  license: MIT
  summary: CuPy's own wheel for ROCm 7, with ROCm's libraries for the emulator

extra:
  label: emulator
  on_request: true
