find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2 CONFIG REQUIRED)

# With this folder's parent on PYTHONPATH, the build tree serves as an installation.
set(package ${CMAKE_CURRENT_BINARY_DIR}/unsmear)
file(GLOB package_files CONFIGURE_DEPENDS unsmear/*.py unsmear/*.pyi unsmear/py.typed)
file(MAKE_DIRECTORY ${package} ${PROJECT_BINARY_DIR}/share/unsmear)
foreach(file IN LISTS package_files)
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/unsmear/examples SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
nanobind_add_module(unsmear_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(unsmear_python PRIVATE unsmear::jobs unsmear::io unsmear::kernels)
# The time is spent in the jobs.
target_compile_options(unsmear_python PRIVATE -O0)
target_compile_options(nanobind-static PRIVATE -O1 -w)
# The layers' symbols must not meet those of ROOT's and PyTorch's own extensions.
target_link_options(unsmear_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(unsmear_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(unsmear unsmear_python)

if(UNSMEAR_TESTS)
  add_test(NAME python COMMAND Python::Interpreter -m pytest -q WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The longest tests start first, so that the cores finish together.
  set_tests_properties(python PROPERTIES COST 3 ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
  if(UNSMEAR_SANITIZE MATCHES address)
    # The sanitizer has to load before the interpreter, which frees little at its exit.
    set(lib ${UNSMEAR_ENVIRONMENT}/lib)
    set_tests_properties(python PROPERTIES ENVIRONMENT_MODIFICATION
      "LD_PRELOAD=set:${lib}/libasan.so ${lib}/libstdc++.so;ASAN_OPTIONS=string_append::detect_leaks=0")
  endif()
endif()
