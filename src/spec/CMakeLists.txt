unsmear_layer(spec PUBLIC unsmear::base)
# It only reads and writes settings, and compiles much faster with little optimisation.
target_compile_options(unsmear_spec PRIVATE -O1)
if(TARGET test_spec)
  target_compile_definitions(test_spec PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
endif()
