find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(validate PUBLIC unsmear::base unsmear::stats PRIVATE OpenMP::OpenMP_CXX)
# The loops that take time are in stats. Optimising the JSON templates only slows the build.
set_source_files_properties(check.cpp measurement_validation.cpp validation_json.cpp verdict.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
