# The toolchain and libraries. `make` creates this under build/env; nothing needs root.
name: gputally
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The old sysroot lets the binaries start on Rocky 8.
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Libraries
  - cli11=2.7
  - cpp-httplib=0.43
  - cuda-nvml-dev=13.2  # For the header only: the driver's library is loaded at run time.
  - cuda-nvtx-dev=13.2
  - eigen=5.0
  - fast_float=8.1
  - fmt=12.2
  - jwt-cpp=0.7
  - libboost-headers=1.91
  - libhwy=1.4
  - libsqlite=3.54
  - libutf8proc=2.11
  - libxgboost=3.4.*=cpu*
  - nlohmann_json=3.12
  - openssl=3.6
  - simdjson=4.6
  - tomlplusplus=3.3
  - tzdata
  - zlib-ng=2.3
  - zstd=1.5
  # Builds the Python package
  - nanobind=2.12
  - patchelf=0.19
  - pip
  - scikit-build-core=1.1
  # Builds the report page
  - nodejs=22
  # Tests and benchmarks
  - gtest=1.17
  - rapidcheck=2023.4.13
  - python=3.12
  - pandas=3.0
  - playwright-python=1.58
  - polars=1.44
  - prometheus=2.34
  - pytest=9.1
  - pytest-xdist=3.8
  - python-duckdb=1.5
  - pyarrow-core=25.0
  - libparquet=25.0
  - dask-core=2026.8
  - dask-jobqueue=0.9
  - distributed=2026.8
  # The example notebooks
  - ipykernel=7.4
  - matplotlib-base=3.11
  - nbclient=0.11
  - squarify=0.4
  - compiler-rt=22.1  # libFuzzer, and clang's sanitizers.
  # Linters
  - clang-22=22.1  # For the built-in headers that clang-tidy needs.
  - clang-format=22.1
  - clang-tools=22.1
  - mypy=1.20
  - ruff=0.16
