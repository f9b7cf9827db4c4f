package:
  name: gfx-stack-${{ stack }}
  version: "1"

build:
  noarch: generic
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    # As in gfx-arch's recipe, under the other file name that mamba alone reads.
    mkdir -p "$PREFIX/condarc.d"
    echo 'pinned_packages: ["gfx-stack=1=${{ stack | replace("-", "") }}_*"]' > "$PREFIX/condarc.d/.mambarc"

requirements:
  run:
    - gfx-stack ==1 ${{ stack | replace("-", "") }}_*

about:
  license: MIT
  summary: Holds an environment to ROCm ${{ rocm }}
