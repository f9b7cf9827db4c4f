package:
  name: ${{ gfx }}
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"PYTORCH_ROCM_ARCH": "${{ gfx }}"}' > "$PREFIX/etc/gfxforge/env.d/architecture.json"

requirements:
  run:
    - gfx-arch ==1 ${{ gfx }}_*

about:
  license: MIT
  summary: Holds an environment to the AMD GPU architecture ${{ gfx }}
