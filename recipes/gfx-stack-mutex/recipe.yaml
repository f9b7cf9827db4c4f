package:
  name: gfx-stack
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: ${{ stack | replace("-", "") }}_h${{ inputs }}_${{ number }}

about:
  license: MIT
  summary: The mutex that keeps an environment to one ROCm stack
