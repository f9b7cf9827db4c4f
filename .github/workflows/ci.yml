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
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Keep built packages and the compiler's cache
        uses: actions/cache@v5
        with:
          path: |
            ~/.cache/gfxforge/ccache
            ~/.cache/gfxforge/packages
          key: packages-${{ hashFiles('matrix.yaml', 'recipes/**', 'emulator/**', 'src/gfxforge/hipcc/**', 'src/gfxforge/nvcc/**') }}
          restore-keys: packages-
      - run: scripts/pixi run lint
      - run: scripts/pixi run test

  # It restores no cache, so it is the second build that the locks' sha256 are compared with.
  weekly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        task: [test-all, faults, sanitizers]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: scripts/pixi run ${{ matrix.task }}

  # The files that a job on a cluster loads, PyTorch's own kernels among them, on the emulated card.
  vendor:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Make room for ROCm
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /opt/hostedtoolcache
      - run: scripts/pixi run gfxforge install monai --gfx gfx942 --runtime rocm --prefix "$RUNNER_TEMP/env"
      - run: scripts/pixi run gfxforge test --prefix "$RUNNER_TEMP/env" --require emulator --suite monai --quick --timeout 3600
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report-vendor
          path: test-report
