# What PyPI cannot supply. Python packages are pinned in requirements.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - quarto=1.9.38
  - uv=0.12.21
