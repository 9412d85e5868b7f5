# Everything that builds, tests and lints tomnn. ./dev creates it on first use.
name: tomnn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - mold=2.40
  - ccache=4 # the wheel shares the objects that need no LibTorch
  - libtorch=2.14.*=cpu_mkl*
  - libboost-devel=1.91
  - tomlplusplus=3.3
  - fmt=12
  - nlohmann_json=3.12
  - xxhash=0.8
  - icu=78
  - eigen=5.0
  - mpich=5.0
  - clang-tools=22.1
  - clang-22=22.1 # for the built-in headers that clang-tidy needs
  - python=3.11
  - pip=26
  - wheel=0.48
  - pytest=9.1
  - pandas=3.0 # these three are for experiments/replication/study.py
  - scipy=1
  - matplotlib-base=3
  - ruff=0.16
  - mypy=2.3
