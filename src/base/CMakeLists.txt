if(UNSMEAR_TESTS)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
unsmear_layer(base PUBLIC nlohmann_json::nlohmann_json TEST OpenMP::OpenMP_CXX)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS UNSMEAR_VERSION="${PROJECT_VERSION}")
set_source_files_properties(environment.cpp PROPERTIES
  COMPILE_DEFINITIONS UNSMEAR_ENVIRONMENT="${UNSMEAR_ENVIRONMENT}")
