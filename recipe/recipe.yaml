# Build it with ./dev conda.
package:
  name: tomnn
  version: 1.13.0

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S . -B build-recipe -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX;$BUILD_PREFIX"
      -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DTOMNN_TESTS=OFF
    - cmake --build build-recipe --parallel "$CPU_COUNT"
    - cmake --install build-recipe

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake 4.4.*
    - ninja 1.13.*
    - vega-lite-cli 6.1.*
  host:
    - libtorch 2.14.* cpu_mkl*
    - libboost-devel 1.91.*
    - tomlplusplus 3.3.*
    - fmt 12.*
    - nlohmann_json 3.12.*
    - xxhash 0.8.*
    - icu 78.*
    - eigen 5.0.*
    - quickjs 2025.09.13.*
    - typst 0.15.*
  run:
    - typst 0.15.*
    - libtorch 2.14.* cpu_mkl*

tests:
  - script:
      - tomnn --version
      - tomnn run "$PREFIX/share/tomnn/experiments/quickstart.toml"

about:
  summary: Experiments on how neural networks generalise
  license: MIT
  license_file: LICENSE
