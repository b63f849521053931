# The compiler with which `make cuda-sources` checks the GPU's code on a machine without one.
name: unsmear-nvcc
channels:
  - conda-forge
dependencies:
  - cuda-nvcc-impl=13.0
  - cuda-cudart-dev=13.0
