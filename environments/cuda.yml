# environment.yml with a CUDA LibTorch, for TOMNN_CUDA=1. conda-forge's CUDA builds stop at 2.10.
name: tomnn-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - mold=2.40
  - ccache=4
  - libtorch=2.10.*=cuda129_mkl*
  - cuda-version=12.9
  - libboost-devel=1.91
  - tomlplusplus=3.3
  - fmt=12
  - nlohmann_json=3.12
  - xxhash=0.8
  - icu=78
  - eigen=5.0
  - mpich=5.0
  - python=3.11
  - pytest=9.1
