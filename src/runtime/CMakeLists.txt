unsmear_layer(runtime PUBLIC unsmear::events unsmear::kernels)

if(TARGET test_runtime)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/runtime/threads_test.cpp PROPERTIES
    COMPILE_DEFINITIONS UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
endif()
