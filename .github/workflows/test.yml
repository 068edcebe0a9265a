name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make lint

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.14", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[test]"
      # Before libomp is there, so that this shows that a default job needs no XGBoost.
      - run: python tests/platforms/exchange.py save out/models
      - uses: actions/upload-artifact@v5
        if: matrix.python == '3.14'
        with:
          name: models-${{ matrix.os }}
          path: out/models
      - run: brew install libomp
        if: runner.os == 'macOS'
      - run: python tests/platforms/smoke.py
      - run: python -m pytest -n 2 --dist worksteal
        env:
          PYTHONUTF8: "1" # the tests' own files; the smoke test runs without it

  exchange:
    needs: test
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/download-artifact@v6
        with:
          pattern: models-*
          path: out/models
          merge-multiple: true
      - run: python -m pip install .
      - run: python tests/platforms/exchange.py check out/models
