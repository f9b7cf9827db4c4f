name: gfxforge
description: Build a PyTorch extension for AMD GPUs and run its tests in an emulator, on a runner with no GPU.

inputs:
  gfx:
    description: The cards, such as "gfx942" or "MI300X, gfx90a".
    default: gfx942
  project:
    description: The folder with setup.py or pyproject.toml; or an sdist, a git URL or NAME==VERSION.
    default: .
  tests:
    description: The arguments of the test runner, as on a command line.
    default: ""
  runner:
    description: pytest or unittest.
    default: pytest
  channel:
    description: The URL of a channel with gfxforge's own packages, so that none of them is compiled.
    default: ""
  options:
    description: More options for `gfxforge check`, or for `gfxforge install` with `run`.
    default: ""
  run:
    description: In place of a check, install the project's lock with --frozen and run this in bash on the emulated card.
    default: ""
  env:
    description: With `run`, the env whose lock is installed. By default the project's only one.
    default: ""
  cache:
    description: Whether to keep compiled files between runs.
    default: "true"

outputs:
  report:
    description: The folder with the report.json and junit.xml of a check.
    value: ${{ steps.gfxforge.outputs.report }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install gfxforge
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/gfxforge-tool"
        "$RUNNER_TEMP/gfxforge-tool/bin/pip" install --quiet --no-cache-dir "$GITHUB_ACTION_PATH"
    # What was compiled. The environment is larger than a cache may be, and installs in a minute.
    - uses: actions/cache/restore@v5
      id: restore
      if: inputs.cache == 'true'
      with:
        path: |
          ${{ runner.temp }}/gfxforge-cache/ccache
          ${{ runner.temp }}/gfxforge-cache/packages
        key: gfxforge-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          gfxforge-${{ github.job }}-${{ strategy.job-index }}-
          gfxforge-
    - name: Run gfxforge
      id: gfxforge
      shell: bash
      # The inputs reach it as data, never as part of a script.
      env:
        INPUTS: ${{ toJSON(inputs) }}
        GFXFORGE_CACHE: ${{ runner.temp }}/gfxforge-cache
        CCACHE_MAXSIZE: 500M
      run: |
        "$RUNNER_TEMP/gfxforge-tool/bin/python" -I -m gfxforge.cli.action
    # After a failure too: the next push should not compile the emulator again.
    - uses: actions/cache/save@v5
      if: ${{ !cancelled() && inputs.cache == 'true' && steps.restore.outputs.cache-primary-key }}
      with:
        path: |
          ${{ runner.temp }}/gfxforge-cache/ccache
          ${{ runner.temp }}/gfxforge-cache/packages
        key: ${{ steps.restore.outputs.cache-primary-key }}
