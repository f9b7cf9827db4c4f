# Self-hosted runners with an Instinct card, each labelled with its architecture. docs/guides/cluster.md says how to add one.
# Never on pull requests: that would run a stranger's code on the node.
name: Instinct

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  kernels:
    # A JSON list, such as ["gfx90a", "gfx942"]. Without it the job would wait for a runner that does not exist.
    if: vars.INSTINCT_ARCHITECTURES != ''
    strategy:
      fail-fast: false
      matrix:
        gfx: ${{ fromJSON(vars.INSTINCT_ARCHITECTURES) }}
    runs-on: [self-hosted, linux, "${{ matrix.gfx }}"]
    timeout-minutes: 180
    env:
      GFX: ${{ matrix.gfx }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: scripts/pixi run gfxforge lock --check
      - run: scripts/pixi run gfxforge install monai-wsi --gfx "$GFX" --prefix "$RUNNER_TEMP/env"
      - run: scripts/pixi run gfxforge test --prefix "$RUNNER_TEMP/env" --gfx "$GFX" --require hardware
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.gfx }}
          # The first fetch of a vendor's wheel records its hash in the lock, to be committed.
          path: |
            test-report
            lockfiles
