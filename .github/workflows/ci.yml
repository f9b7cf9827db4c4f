# An ordinary runner, with no GPU: the kernels run in the emulator. pixi.toml pins the tools to lockfiles/ci.lock.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Keep built packages and the compiler's cache
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/gfxforge/ccache
            ~/.cache/gfxforge/channel
          key: packages-${{ hashFiles('matrix.yaml', 'recipes/**', 'emulator/**', 'src/gfxforge/hipcc/**') }}
          restore-keys: packages-
      - run: scripts/pixi run gfxforge lock --check
      - run: scripts/pixi run lint
      - run: scripts/pixi run ${{ github.event_name == 'schedule' && 'test-all' || 'test' }}
