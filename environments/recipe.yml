# For ./dev conda.
name: tomnn-recipe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
