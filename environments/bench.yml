# Optional: the peers of ./dev bench.
name: tomnn-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.*=cpu_mkl* # the newest that installs beside transformers
  - transformers=5.17
  - gxx_linux-64=14 # for torch.compile
  - pip=26
  - pip:
      - jax==0.11.*
      - optax==0.2.*
