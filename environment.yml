# Everything that tests and lints tomnn, with pip's PyTorch. ./dev creates it on first use.
# The compiler and the C++ libraries are in environments/toolchain.txt.
name: tomnn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip=26
  - ccache=4 # so that the wheel compiles little twice
  - mpich=5.0
  - clang-tools=22.1
  - clang-22=22.1 # for the built-in headers that clang-tidy needs
  - ruff=0.16
  - mypy=2.3
  - pip:
      - torch==2.11.*
      - scikit-build-core==1.2.*
      - py-rattler==0.30.*
      - cmake==4.5.*
      - ninja==1.13.*
      - build==1.6.*
      - twine==7.0.*
      - pytest==9.2.*
      - pytest-xdist==3.9.*
      - transformers[serving]==5.27.*
      - openai==3.76.*
      - pyarrow==27.0.*
      - openpyxl==3.1.*
      - datasets==5.2.*
      - tensorboard==2.22.*
      - jsonschema==4.26.*
      - pandas==3.1.*
      - scipy==1.17.*
      - matplotlib==3.11.*
