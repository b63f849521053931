find_package(ROOT 6.36 CONFIG REQUIRED COMPONENTS EG Physics)
# Neither has a CMake package, and the flags of pythia8-config would force C++11.
find_library(PYTHIA_LIBRARY pythia8 REQUIRED)
find_path(PYTHIA_INCLUDE Pythia8/Pythia.h REQUIRED)
find_path(PYTHIA_DATA Index.xml PATH_SUFFIXES share/Pythia8/xmldoc REQUIRED)
find_library(DELPHES_LIBRARY Delphes REQUIRED)
find_path(DELPHES_INCLUDE classes/DelphesModule.h REQUIRED)
find_path(DELPHES_CARDS delphes_card_ATLAS.tcl PATH_SUFFIXES cards REQUIRED)

# The library is compiled against Pythia and Delphes but does not link them, so that a program
# which uses only the job's side of it does not load them.
unsmear_layer(simulate
  PUBLIC unsmear::physics unsmear::dataset
  PRIVATE ROOT::Core
  TEST ${DELPHES_LIBRARY} ${PYTHIA_LIBRARY} ROOT::EG ROOT::Physics)
# The worker's side must not share an object file with the job's.
set_target_properties(unsmear_simulate PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources unsmear_simulate SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP job)
set_source_files_properties(
  delphes_chain.cpp detector.cpp generator.cpp pythia_settings.cpp simulator.cpp substructure.cpp
  PROPERTIES UNITY_GROUP worker)
target_include_directories(unsmear_simulate SYSTEM PRIVATE ${PYTHIA_INCLUDE} ${DELPHES_INCLUDE})
# GZIP changes Pythia's classes, and must be as in its own build.
target_compile_definitions(unsmear_simulate PRIVATE GZIP)
unsmear_environment_path(unsmear_simulate UNSMEAR_PYTHIA_DATA ${PYTHIA_DATA})
unsmear_environment_path(unsmear_simulate UNSMEAR_DELPHES_CARDS ${DELPHES_CARDS})
# The time is spent in the libraries.
target_compile_options(unsmear_simulate PRIVATE -O1)

add_executable(unsmear_worker worker_main.cpp)
target_link_libraries(unsmear_worker PRIVATE
  unsmear::simulate ${DELPHES_LIBRARY} ${PYTHIA_LIBRARY} ROOT::EG ROOT::Physics)
set_target_properties(unsmear_worker PROPERTIES
  OUTPUT_NAME unsmear-simulate RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
