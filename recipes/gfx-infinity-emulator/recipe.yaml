package:
  name: gfx-infinity-emulator
  version: "1"

build:
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}
  script: |
    # Infinity warms up on 32 texts of 512 tokens, twice.
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"INFINITY_MODEL_WARMUP": "false"}' > "$PREFIX/etc/gfxforge/env.d/infinity-emulator.json"

requirements:
  run:
    - ${{ gfx }}
    - gfx-activation
    # The cards that Debian's MIGraphX and rocBLAS both have code for.
    - if: gfx in ["gfx90a", "gfx942"]
      then: gfx-onnxruntime-migraphx
      else: gfx-onnxruntime-cpu

about:
  license: MIT
  summary: What the infinity env has in place of onnxruntime-migraphx on machines with no GPU

extra:
  label: emulator
  on_request: true
