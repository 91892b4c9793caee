name: Tests

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - name: Download the field data, which the tests then find offline
        run: |
          make env
          .venv/bin/verosim check
          mkdir -p ../shared/data
          find data/downloads -type f -exec cp {} ../shared/data \;
      - run: bash .ci/run

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - run: make oldest

  # What users do on a laptop, with no `make`. The rest of the tests need Linux, or are the same on every system.
  laptops:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-file: environment.yml
          environment-name: verosim
          init-shell: bash
      - run: python -m pip install --requirement requirements.txt .
      - run: verosim run
      - run: >-
          python -m pytest tests/workflow/test_installed.py tests/workflow/test_init.py tests/workflow/test_systems.py
          tests/site/test_written_pages.py tests/datasets/test_files.py
