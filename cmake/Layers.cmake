# unsmear_layer(NAME [OWN_TEST_RUNS] [PUBLIC libraries...] [PRIVATE libraries...] [TEST libraries...])
#
# Makes the library unsmear::NAME from the sources in src/NAME, and the test program test_NAME from
# those in tests/NAME. Headers are included as "unsmear/NAME/...". Each layer has an include folder
# of its own, so that including a header of a layer that is not linked fails to compile.
function(unsmear_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 link OWN_TEST_RUNS "" "PUBLIC;PRIVATE;TEST")
  set(include ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include}/unsmear)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include}/unsmear/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_library(unsmear_${name} STATIC ${sources})
  add_library(unsmear::${name} ALIAS unsmear_${name})
  set_target_properties(unsmear_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(unsmear_${name} PUBLIC cxx_std_20)
  target_include_directories(unsmear_${name} PUBLIC
    $<BUILD_INTERFACE:${include}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(unsmear_${name} PUBLIC ${link_PUBLIC} PRIVATE ${link_PRIVATE})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  if(UNSMEAR_TESTS AND tests)
    add_executable(test_${name} ${tests})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    # Tests spend their time in the libraries, and compile twice as fast without optimisation.
    target_compile_options(test_${name} PRIVATE -O0)
    target_link_libraries(test_${name} PRIVATE unsmear::${name} ${link_TEST} GTest::gmock_main)
    if(NOT link_OWN_TEST_RUNS)
      add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
    endif()
  endif()
endfunction()
