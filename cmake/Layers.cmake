# unsmear_layer(NAME [LIGHT folder] [OWN_TEST_RUNS] [PUBLIC libraries...] [PRIVATE libraries...]
#               [TEST libraries...])
#
# Makes the library unsmear::NAME from the sources in this folder, and the test program test_NAME
# from those in the same folder of tests/. Headers are included as "unsmear/NAME/...". Each layer has
# an include folder of its own, so that including a header of a layer that is not linked fails to
# compile.
#
# The LIGHT subfolder becomes unsmear::NAME_folder, which links none of the layer's libraries. The
# launcher can then use it without loading LibTorch or ROOT.
function(unsmear_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 link OWN_TEST_RUNS "LIGHT" "PUBLIC;PRIVATE;TEST")
  set(include ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include}/unsmear)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include}/unsmear/${name} SYMBOLIC)

  function(add_part part)
    add_library(unsmear_${part} STATIC ${ARGN})
    add_library(unsmear::${part} ALIAS unsmear_${part})
    set_target_properties(unsmear_${part} PROPERTIES EXPORT_NAME ${part})
    target_compile_features(unsmear_${part} PUBLIC cxx_std_20)
    target_include_directories(unsmear_${part} PUBLIC
      $<BUILD_INTERFACE:${include}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  endfunction()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "_(main|torch)\\.cpp$|^${link_LIGHT}/")
  add_part(${name} ${sources})
  target_link_libraries(unsmear_${name} PUBLIC ${link_PUBLIC} PRIVATE ${link_PRIVATE})

  if(link_LIGHT)
    file(GLOB sources CONFIGURE_DEPENDS ${link_LIGHT}/*.cpp)
    add_part(${name}_${link_LIGHT} ${sources})
    target_compile_options(unsmear_${name}_${link_LIGHT} PRIVATE -O1)
    target_link_libraries(unsmear_${name} PUBLIC unsmear::${name}_${link_LIGHT})
  endif()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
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

# Compiles some sources of the layer NAME as a group of their own, with another OPTIMISATION. An
# option on a single source would take that out of its unity group. The group takes the layer's
# includes, its definitions and the libraries linked so far, but not its compile options.
function(unsmear_compile_apart name optimisation)
  set(layer unsmear_${name})
  get_target_property(sources ${layer} SOURCES)
  list(REMOVE_ITEM sources ${ARGN})
  set_target_properties(${layer} PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:${layer}_apart>")
  add_library(${layer}_apart OBJECT ${ARGN})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
    set_property(TARGET ${layer}_apart PROPERTY ${property} $<TARGET_PROPERTY:${layer},${property}>)
  endforeach()
  get_target_property(libraries ${layer} LINK_LIBRARIES)
  target_link_libraries(${layer}_apart PRIVATE ${libraries})
  target_compile_features(${layer}_apart PRIVATE cxx_std_20)
  target_compile_options(${layer}_apart PRIVATE ${optimisation})
endfunction()

# A layer of src/methods, with the same arguments. Its card/, if it has one, is the light part. Its
# report/ only draws and writes text, and compiles in half the time without optimisation.
function(unsmear_method name)
  cmake_parse_arguments(PARSE_ARGV 1 link "" "" "PUBLIC;PRIVATE;TEST")
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/card)
    set(light LIGHT card)
  endif()
  unsmear_layer(${name} ${light} PUBLIC unsmear::common ${link_PUBLIC}
    PRIVATE OpenMP::OpenMP_CXX ${link_PRIVATE} TEST ${link_TEST})
  if(light)
    target_link_libraries(unsmear_${name}_card PUBLIC unsmear::config)
  endif()

  file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} report/*.cpp)
  if(pages)
    unsmear_compile_apart(${name} -O0 ${pages})
  endif()
endfunction()
