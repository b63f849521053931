find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(jobs
  PUBLIC unsmear::base
  PRIVATE unsmear::card unsmear::io unsmear::unfold unsmear::mem unsmear::report OpenMP::OpenMP_CXX
    unsmear::cluster unsmear::tag unsmear::xsec
  TEST unsmear::cluster unsmear::io unsmear::runtime)

get_filename_component(compiler ${CMAKE_CXX_COMPILER} NAME)
unsmear_environment_path(plugin.cpp UNSMEAR_COMPILER ${UNSMEAR_ENVIRONMENT}/bin/${compiler})

if(UNSMEAR_SIMULATE)
  target_link_libraries(unsmear_jobs PRIVATE unsmear::simulate)
  set_source_files_properties(simulate.cpp PROPERTIES COMPILE_DEFINITIONS UNSMEAR_SIMULATE)
else()
  set_source_files_properties(simulation_result.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
