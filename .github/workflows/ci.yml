name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  without-a-gpu:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.2-devel-ubuntu24.04
    timeout-minutes: 60
    steps:
      - name: Install what .ci/run expects
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates cmake curl git python3-dev python3-venv
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the compatibility tests take the last release from the history
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - run: pipx run twine check --strict dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  # They are built from the sdist, so a file that it lacks fails here. pyproject.toml has the settings.
  wheels:
    needs: sdist
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: sdist
      - run: pipx run --spec 'cibuildwheel==4.*' cibuildwheel --output-dir dist devspan-*.tar.gz
      - run: pipx run twine check --strict dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: dist/*.whl
