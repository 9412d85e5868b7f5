# For ./dev fuzz: libFuzzer needs Clang.
name: tomnn-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=23.1
  - compiler-rt=23.1
  - cmake=4.4
  - ninja=1.13
  - libboost-devel=1.91
  - tomlplusplus=3.3
  - fmt=12
  - nlohmann_json=3.12
  - xxhash=0.8
  - icu=78
