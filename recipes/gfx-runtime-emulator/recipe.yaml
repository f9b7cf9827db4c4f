package:
  name: gfx-runtime
  version: ${{ pytorch }}

build:
  number: ${{ number }}
  string: emulator_h${{ inputs }}_${{ number }}

requirements:
  run:
    - gfx-emulator-torch ${{ pytorch }}.*
    - gfx-activation
    # A ROCm PyTorch has these headers itself, and torch.utils.cpp_extension needs them.
    - gfx-torch-headers ${{ pytorch }}.*
    - pybind11 ${{ pybind11 }}.*

about:
  license: MIT
  summary: The runtime for machines with no GPU, which is CPU PyTorch and the emulator

extra:
  label: emulator
