# conda-forge lags behind on PyMC 6 and nutpie, so only Python comes from it. Run from the checkout:
#   conda env create -f environment.yml && conda activate hyperprior
name: hyperprior
channels:
  - conda-forge
dependencies:
  - python>=3.12,<3.14
  - pip
  - pip:
      - .
