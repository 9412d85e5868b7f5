# Optional: the tools that the parity tests load our files in. See ./dev parity.
name: tomnn-parity
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.*=cpu_mkl* # the newest that installs beside TensorBoard
  - transformers=5.17
  - datasets=5.0
  - tensorboard=2.20
  - setuptools<81 # TensorBoard imports pkg_resources
  - pandas=3.0
  - jsonschema=4.26
  - pytest=9.1
