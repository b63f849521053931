find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(unsmear_bench EXCLUDE_FROM_ALL bench_main.cpp fma_peak.cpp)
target_include_directories(unsmear_bench PRIVATE .)
target_link_libraries(unsmear_bench PRIVATE unsmear::card unsmear::unfold hwy::hwy OpenMP::OpenMP_CXX)

add_executable(unsmear_bands EXCLUDE_FROM_ALL bands_main.cpp)
target_link_libraries(unsmear_bands PRIVATE unsmear::jobs unsmear::unfold unsmear::io)

add_library(unsmear_dcor MODULE EXCLUDE_FROM_ALL distance_correlation_binding.cpp)
target_link_libraries(unsmear_dcor PRIVATE unsmear::kernels)
