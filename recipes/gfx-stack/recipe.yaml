package:
  name: gfx-stack-${{ stack }}
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}

requirements:
  run:
    - gfx-stack ==1 ${{ stack }}_*

about:
  license: MIT
  summary: Holds an environment to ROCm ${{ rocm }}
