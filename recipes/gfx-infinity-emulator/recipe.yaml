package:
  name: gfx-infinity-emulator
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}

requirements:
  run:
    - gfx-onnxruntime-cpu

about:
  license: MIT
  summary: What the infinity env has in place of onnxruntime-migraphx on machines with no GPU

extra:
  label: emulator
  on_request: true
