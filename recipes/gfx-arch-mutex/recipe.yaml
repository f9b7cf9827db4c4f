package:
  name: gfx-arch
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: ${{ gfx }}_h${{ inputs }}_${{ number }}

about:
  license: MIT
  summary: The mutex that keeps an environment to one AMD GPU architecture
