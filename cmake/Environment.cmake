# The environment holds the libraries, their data, and the compiler that ROOT's interpreter and the
# command `plugin` call. The programs know its folder, and all else relative to that.
get_filename_component(tools ${CMAKE_CXX_COMPILER} DIRECTORY)
get_filename_component(compiler_prefix ${tools} DIRECTORY)
set(UNSMEAR_ENVIRONMENT ${compiler_prefix} CACHE PATH "The folder whose bin holds the compiler at run time")

# Defines the macro NAME in TARGET as the argument for in_environment() that gives PATH.
function(unsmear_environment_path target name path)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${UNSMEAR_ENVIRONMENT})
  target_compile_definitions(${target} PRIVATE ${name}="${path}")
endfunction()
