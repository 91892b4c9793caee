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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Download the field data, which the tests then find offline
        run: |
          make env
          .venv/bin/verosim check
          mkdir -p ../shared/data
          find data/downloads -type f -exec cp {} ../shared/data \;
      - run: bash .ci/run
