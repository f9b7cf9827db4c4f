# Builds the matrix, runs the suites in the emulator, and publishes channel, wheel index and page to a static host.
# docs/guides/publishing.md lists the settings. The vendors' wheels are not published.
name: Publish

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: publish

jobs:
  publish:
    if: vars.CHANNEL_DESTINATION != ''
    runs-on: ubuntu-24.04
    environment: channel
    timeout-minutes: 360
    strategy:
      fail-fast: false
      # Each job adds to what the last one published.
      max-parallel: 1
      matrix:
        stack: [rocm72, rocm100]
        gfx: [gfx942, gfx90a, gfx950, gfx1100]
    env:
      DESTINATION: ${{ vars.CHANNEL_DESTINATION }}
      GFX: ${{ matrix.gfx }}
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Fetch what is published
        env:
          SSH_KEY: ${{ secrets.CHANNEL_SSH_KEY }}
          KNOWN_HOSTS: ${{ vars.CHANNEL_KNOWN_HOSTS }}
        run: scripts/sync-channel fetch channel "$DESTINATION"
      - run: scripts/pixi run gfxforge build --gfx "$GFX" --stack "$STACK"
      - run: >-
          ./scripts/pixi run python scripts/test_channel.py channel "$GFX" "$STACK"
      - run: scripts/pixi run gfxforge report
      - name: Publish
        env:
          SSH_KEY: ${{ secrets.CHANNEL_SSH_KEY }}
          KNOWN_HOSTS: ${{ vars.CHANNEL_KNOWN_HOSTS }}
        run: scripts/sync-channel publish channel "$DESTINATION"
