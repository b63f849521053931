# The conda package. docs/install.md says how to build it.
package:
  name: unsmear
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  skip: not linux
  script:
    - >-
      cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_PREFIX_PATH="$PREFIX"
      -DUNSMEAR_ENVIRONMENT="$PREFIX" -DPython_EXECUTABLE="$PYTHON"
    - cmake --build build -j "$CPU_COUNT" --target unsmear
    - cmake --install build --prefix "$PREFIX"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.25
    - ninja
  # The versions are those of environment.yml.
  host:
    - libtorch 2.13.0.* cpu*
    - root_base 6.38.00.*
    - hdf5 2.1.*
    - highfive 3.3.0.*
    - hepmc3 3.3.1.*
    - pythia8 8.312.*
    - delphes 3.5.1.*
    - lhapdf 6.5.5.*
    - libarrow 25.0.*
    - libparquet 25.0.*
    - zlib 1.3.*
    - libdeflate 1.25.*
    - libhwy 1.4.0.*
    - cli11 2.7.*
    - tomlplusplus 3.3.0.*
    - nlohmann_json 3.12.0.*
    - indicators 2.3.*
    - openmpi 5.0.*
    - eigen 5.0.*
    - yaml-cpp 0.8.*
    - inja 3.5.*
    - yoda 2.1.2.*
    - llvm-openmp
    - python
    - nanobind 2.12.*
  # The other libraries add themselves, with bounds that keep their binary interface.
  run:
    # unsmear holds or extends classes of these, whose layout may change with any release.
    - ${{ pin_compatible("pythia8", upper_bound="x.x") }}
    - ${{ pin_compatible("lhapdf", upper_bound="x.x.x") }}
    - ${{ pin_compatible("hepmc3", upper_bound="x.x.x") }}
    - ${{ pin_compatible("yoda", upper_bound="x.x.x") }}
    # The runtime's headers include it, and its release is part of the names of their symbols.
    - ${{ pin_compatible("nlohmann_json", upper_bound="x.x.x") }}
    - gxx_impl_linux-64 ${{ cxx_compiler_version }}.*  # For the command `plugin`.
    - python
    - numpy >=1.26
    - tqdm >=4.66

tests:
  - script:
      - examples="$PREFIX/share/unsmear/examples"
      - unsmear train "$examples/zw.toml" -o zw.safetensors
      - unsmear unfold zw.safetensors "$examples/data/zw_demo_test.h5" -n 20 -o unfolded.h5
      - unsmear report zw.safetensors "$examples/data/zw_demo_test.h5" -o report.html
      # These read the data of Pythia, Delphes and LHAPDF from where the package was installed.
      - unsmear simulate "$examples/simulate/thj_lep.toml" -n 20 -o simulated.h5
      - >-
        python -c "import unsmear;
        unsmear.unfold('zw.safetensors', unsmear.examples() / 'data' / 'zw_demo_test.h5', 1)"

about:
  summary: "Learned inference for LHC events: unfolding, measuring, tagging and generating"
  license: BSD-3-Clause
  license_file: LICENSE
