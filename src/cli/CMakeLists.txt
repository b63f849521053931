find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)

# The library holds what both programs share, and takes only the option structs from the jobs.
unsmear_layer(cli OWN_TEST_RUNS
  PUBLIC unsmear::jobs_card unsmear::exec_ranks
  PRIVATE CLI11::CLI11 indicators::indicators
  TEST unsmear::io unsmear::physics)
foreach(layer common dataset unfold xsec)
  target_include_directories(unsmear_cli PUBLIC ${PROJECT_BINARY_DIR}/include/${layer})
endforeach()
# It only parses arguments, and compiles much faster with little optimisation.
target_compile_options(unsmear_cli PRIVATE -O1)

add_executable(unsmear_run run_main.cpp)
target_link_libraries(unsmear_run PRIVATE unsmear::cli unsmear::jobs)
add_dependencies(unsmear_run unsmear_mpi)
set_target_properties(unsmear_run PROPERTIES
  OUTPUT_NAME unsmear-run RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

add_executable(unsmear launcher_main.cpp)
target_link_libraries(unsmear PRIVATE unsmear::cli)
set_target_properties(unsmear PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(unsmear unsmear_run)

if(TARGET test_cli)
  add_dependencies(test_cli unsmear)
  target_compile_definitions(test_cli PRIVATE
    UNSMEAR_PROGRAM="$<TARGET_FILE:unsmear>" UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}"
    UNSMEAR_BUILD="${PROJECT_BINARY_DIR}" UNSMEAR_TOOLS="${UNSMEAR_ENVIRONMENT}/bin")

  # These take longest, so they start first, in parts. Those of `measure` share one trained model.
  add_test(NAME cli_measure COMMAND test_cli --gtest_brief=1 --gtest_filter=Measure.*)
  set_tests_properties(cli_measure PROPERTIES COST 2)
  foreach(part RANGE 3)
    add_test(NAME cli_${part} COMMAND test_cli --gtest_brief=1 --gtest_filter=-Measure.*)
    set_tests_properties(cli_${part} PROPERTIES
      COST 1 ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${part}")
  endforeach()
endif()
