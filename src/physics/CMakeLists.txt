# LHAPDF has no CMake package.
find_library(LHAPDF_LIBRARY LHAPDF REQUIRED)
find_path(LHAPDF_INCLUDE LHAPDF/GridPDF.h REQUIRED)
find_path(PYTHIA_GRIDS NNPDF23_lo_as_0130_qed_0000.dat PATH_SUFFIXES share/Pythia8/pdfdata)

unsmear_layer(physics PUBLIC unsmear::expr PRIVATE ${LHAPDF_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(unsmear_physics SYSTEM PRIVATE ${LHAPDF_INCLUDE})
unsmear_environment_path(unsmear_physics UNSMEAR_PYTHIA_GRIDS ${PYTHIA_GRIDS})
# Complex products need no recovery of infinities.
set_source_files_properties(thj.cpp PROPERTIES COMPILE_OPTIONS -fcx-limited-range)

foreach(file plugin.h madgraph/prologue.inc madgraph/adapter.inc)
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${file} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(madgraph/embedded_sources.hpp.in embedded_sources.hpp @ONLY)
target_include_directories(unsmear_physics PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
get_filename_component(compiler ${CMAKE_CXX_COMPILER} NAME)
unsmear_environment_path(unsmear_physics UNSMEAR_COMPILER ${UNSMEAR_ENVIRONMENT}/bin/${compiler})
# These only handle text, or call LHAPDF.
file(GLOB slow CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} madgraph/*.cpp)
unsmear_compile_apart(physics -O1 ${slow} parton_densities.cpp)

if(TARGET test_physics)
  target_compile_definitions(test_physics PRIVATE UNSMEAR_PYTHIA_GRIDS="${PYTHIA_GRIDS}")
endif()
