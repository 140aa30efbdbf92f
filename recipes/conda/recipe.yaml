# rattler-build build --recipe recipes/conda --channel conda-forge --output-dir build/conda
context:
  version: 0.3.0  # each package's test checks it against the headers

recipe:
  name: devspan
  version: ${{ version }}

source:
  path: ../..

outputs:
  # The headers and the CMake package. Consumers choose their own CUDA Toolkit.
  - package:
      name: libdevspan
    build:
      noarch: generic
      script:
        - cmake -S . -B configured -G Ninja -DDEVSPAN_BUILD_TESTS=OFF -DDEVSPAN_BUILD_EXAMPLES=OFF
          -DDEVSPAN_FETCH_DEPENDENCIES=OFF -DDEVSPAN_DLPACK_INCLUDE_DIR="$PREFIX/include"
        - cmake --install configured --prefix "$PREFIX"
    requirements:
      build: [cmake >=3.25, ninja, gxx, cuda-nvcc]
      host: [dlpack >=1.3]
      run_constraints: [cuda-version >=12.0]
    tests:
      - files:
          source: [examples/quickstart/]
        requirements:
          run: [cmake >=3.25, ninja, gxx, cuda-nvcc]
        script:
          - 'grep -x "Version: ${{ version }}" "$PREFIX/share/pkgconfig/devspan.pc"'
          - cmake -S examples/quickstart -B consumer -G Ninja
          - cmake --build consumer
          - consumer/quickstart

  # The Python package, which has its own copy of both, and the compiled runtime. One build serves
  # Python 3.12 and later, and CUDA 12 and 13. load_inline also needs cuda-nvcc and gxx, and kernel
  # needs cuda-nvrtc and CUDA's headers.
  - package:
      name: devspan
    build:
      python:
        version_independent: true
      script:
        - DLPACK_DIR="$PREFIX/include" CUDA_HOME="$(echo "$PREFIX"/targets/*-linux)" python -m pip install . --no-deps --no-build-isolation
    requirements:
      build: [cmake >=3.25, ninja, "${{ compiler('cxx') }}", "${{ stdlib('c') }}"]
      host: [python 3.12.*, python-abi3, pip, scikit-build-core >=0.11, dlpack >=1.3, cuda-cudart-dev, cuda-crt]
      run: [python >=3.12, nanobind >=2.4, cuda-pathfinder >=1.3]
      ignore_run_exports:
        from_package: [cuda-cudart-dev]  # the runtime needs only its headers
    tests:
      - files:
          recipe: [consume.py]
        requirements:
          run: [python >=3.13, numpy, gxx, cuda-nvcc, cuda-nvrtc]
        script:
          - test "$(python -m devspan --version)" = ${{ version }}
          - DEVSPAN_CACHE_DIR="$PWD/cache" python consume.py

about:
  summary: Typed, checked views of GPU memory
  license: MIT AND Apache-2.0  # the second is that of the bundled dlpack.h
  license_file: [LICENSE, cmake/LICENSE.dlpack]
