# The flows that unsmear is compared with. `make bench` creates it.
name: unsmear-peers
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu*
  - zuko=1.6
  - cxx-compiler=1.11.0
  - gperftools
  - scipy
  - pip
  - pip:
      - dcor==0.7
      - FrEIA==0.2
      - nflows==0.14
