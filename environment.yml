# Everything that builds, tests and lints unsmear. `make` creates it.
name: unsmear
channels:
  - conda-forge
dependencies:
  - cxx-compiler=1.11.0
  - gxx=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - libtorch=2.14.1=cpu*
  - root_base=6.38.00
  - hdf5=2.1
  - highfive=3.3.0
  - hepmc3=3.3.1
  - pythia8=8.312
  - delphes=3.5.1
  - lhapdf=6.5.5
  - libarrow=25.0
  - libparquet=25.0
  - zlib=1.3
  - libdeflate=1.25
  - libhwy=1.4.0
  - cli11=2.7
  - tomlplusplus=3.3.0
  - nlohmann_json=3.12.0
  - indicators=2.3
  - openmpi=5.0
  - eigen=5.0
  - yaml-cpp=0.8
  - gtest=1.17.0
  - clang-tools=22.1
  - clang-22=22.1.5  # The compiler headers that clang-tidy needs.
  - python=3.11
  - ruff=0.16
  - mypy=2.3
