cmake_minimum_required(VERSION 3.25)
project(unsmear VERSION 0.2.0 LANGUAGES C CXX)

set(UNSMEAR_PARTS all CACHE STRING
    "all, learn (needs no ROOT or HDF5) or runtime (needs only Highway and nlohmann_json)")
set_property(CACHE UNSMEAR_PARTS PROPERTY STRINGS all learn runtime)
option(UNSMEAR_SIMULATE "Build the simulate command, which needs Pythia 8 and Delphes" ON)
option(UNSMEAR_PYTHON "Build the Python package, which needs nanobind" ON)
set(UNSMEAR_SANITIZE "" CACHE STRING "Sanitizers, as the compiler's -fsanitize takes them")
option(UNSMEAR_TESTS "Build the tests" OFF)
option(UNSMEAR_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Sources are compiled in groups, which parse their headers and instantiate their templates once.
option(CMAKE_UNITY_BUILD "Compile the sources of each target in groups" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
# GCC takes the sources of a group for headers, in which a private member type would be a mistake.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(UNSMEAR_TESTS OR UNSMEAR_SANITIZE)
  string(TOUPPER ${CMAKE_BUILD_TYPE} type)
  string(REPLACE -DNDEBUG "" CMAKE_CXX_FLAGS_${type} "${CMAKE_CXX_FLAGS_${type}}")
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${UNSMEAR_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/Environment.cmake)
include(cmake/Layers.cmake)
include(cmake/Sanitizers.cmake)

# Layers in rising order. Each links only layers that come before it.
set(runtime_layers base spec events kernels runtime)
set(layers ${runtime_layers})
if(NOT UNSMEAR_PARTS STREQUAL runtime)
  list(APPEND layers learn)
endif()
if(UNSMEAR_PARTS STREQUAL all)
  list(APPEND layers card io stats reweight cluster physics validate simulate report unfold mem tag xsec jobs
       cli)
endif()
if(NOT UNSMEAR_SIMULATE)
  list(REMOVE_ITEM layers simulate)
endif()

# Settled before any package looks for it, or a second configuration would change the flags.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(hwy 1.2 REQUIRED)
if(UNSMEAR_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

foreach(layer IN LISTS layers)
  add_subdirectory(src/${layer})
endforeach()
if(TARGET unsmear_worker)
  add_dependencies(unsmear unsmear_worker)
endif()
if(UNSMEAR_PARTS STREQUAL all AND UNSMEAR_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)
if(UNSMEAR_TESTS)
  add_subdirectory(tests/fuzz)
endif()
if(UNSMEAR_PARTS STREQUAL all)
  add_subdirectory(benchmarks)
  # The tests build the examples against the installed package. This tells clang-tidy their flags.
  add_library(unsmear_examples OBJECT EXCLUDE_FROM_ALL
    examples/embed/unfold_one_event.cpp examples/rdataframe/unfold_tree.cpp)
  target_link_libraries(unsmear_examples PRIVATE unsmear::runtime)
  target_compile_features(unsmear_examples PRIVATE cxx_std_23)
endif()
