# The demo and the quick tests on each system. The whole check is .ci/run, which needs root on Linux.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  start:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      # The built page scripts are checked against their sources, byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv==0.13.15
      - name: The demo, on the machine's own browser
        run: uvx --from . tabyard demo
      # Under Ubuntu's AppArmor the download has no sandbox, so the machine's Chrome must take over.
      - name: The demo, after a download
        run: |
          uvx --from . tabyard install --force --method download
          uvx --from . tabyard doctor
          uvx --from . tabyard demo
      - name: The quick tests, but for the benchmarks', which need Linux
        if: ${{ !cancelled() }}
        env:
          PYTHONUTF8: "1"
          MARKERS: ${{ runner.os == 'Windows' && 'unit and not posix' || 'unit' }}
        run: |
          grep -rl --include='test_*.py' pytest.mark.unit tests |
            xargs grep -L '^from benchmarks' |
            xargs uv run --locked python -m pytest -q -m "$MARKERS"

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make check-packages
