unsmear_layer(runtime PUBLIC unsmear::reconstruction)

if(TARGET test_runtime)
  target_compile_definitions(test_runtime PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
endif()
