add_executable(unsmear_fuzz EXCLUDE_FROM_ALL fuzz_main.cpp)
target_include_directories(unsmear_fuzz PRIVATE ..)
target_link_libraries(unsmear_fuzz PRIVATE unsmear::runtime)
