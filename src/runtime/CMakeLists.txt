unsmear_layer(runtime PUBLIC unsmear::mapping unsmear::nn)

if(TARGET test_runtime)
  target_compile_definitions(test_runtime PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
endif()
