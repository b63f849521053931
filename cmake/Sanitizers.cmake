if(NOT UNSMEAR_SANITIZE)
  return()
endif()

# At -O3 the checks would take several times as long to compile.
add_compile_options(-O1 -g1 -fsanitize=${UNSMEAR_SANITIZE} -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# As a library, the flag also reaches the programs that link an installed runtime.
link_libraries(-fsanitize=${UNSMEAR_SANITIZE})
