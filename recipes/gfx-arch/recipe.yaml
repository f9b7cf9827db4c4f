context:
  # The name's last two characters are hexadecimal digits: gfx90a is 9.0.10.
  isa: ${{ gfx[3:-2] }}.${{ gfx[-2] }}.${{ gfx[-1] | replace("a", "10") | replace("b", "11") | replace("c", "12") }}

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
    # mamba would remove this package to satisfy a later request, so it gets a pin, under a name that conda ignores:
    # conda keeps what was asked for, and would apply the pin to other environments while this one is active.
    mkdir -p "$PREFIX/condarc.d"
    echo 'pinned_packages: ["gfx-arch=1=${{ gfx }}_*"]' > "$PREFIX/condarc.d/mambarc"

requirements:
  run:
    - gfx-arch ==1 ${{ gfx }}_*
  run_constraints:
    # A client that knows the card picks its package by this. A dependency would stop login nodes and older clients.
    - __amdgpu_arch ==${{ isa }}

about:
  license: MIT
  summary: Holds an environment to the AMD GPU architecture ${{ gfx }}
