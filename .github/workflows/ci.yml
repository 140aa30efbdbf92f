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
