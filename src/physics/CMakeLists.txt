# LHAPDF has no CMake package.
find_library(LHAPDF_LIBRARY LHAPDF REQUIRED)
find_path(LHAPDF_INCLUDE LHAPDF/GridPDF.h REQUIRED)
find_path(PYTHIA_GRIDS NNPDF23_lo_as_0130_qed_0000.dat PATH_SUFFIXES share/Pythia8/pdfdata)

unsmear_layer(physics PUBLIC unsmear::events PRIVATE ${LHAPDF_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(unsmear_physics SYSTEM PRIVATE ${LHAPDF_INCLUDE})
set_source_files_properties(parton_densities.cpp PROPERTIES
  COMPILE_DEFINITIONS UNSMEAR_PYTHIA_GRIDS="${PYTHIA_GRIDS}" COMPILE_OPTIONS -O1)
# Complex products need no recovery of infinities.
set_source_files_properties(thj.cpp PROPERTIES COMPILE_OPTIONS -fcx-limited-range)

if(TARGET test_physics)
  target_compile_definitions(test_physics PRIVATE UNSMEAR_PYTHIA_GRIDS="${PYTHIA_GRIDS}")
endif()
