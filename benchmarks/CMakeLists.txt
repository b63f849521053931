find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(unsmear_bench EXCLUDE_FROM_ALL bench_main.cpp fma_peak.cpp)
target_include_directories(unsmear_bench PRIVATE .)
target_link_libraries(unsmear_bench PRIVATE unsmear::unfold hwy::hwy OpenMP::OpenMP_CXX)

add_executable(unsmear_bands EXCLUDE_FROM_ALL bands_main.cpp)
target_link_libraries(unsmear_bands PRIVATE unsmear::jobs unsmear::unfold unsmear::io)

add_library(unsmear_dcor MODULE EXCLUDE_FROM_ALL distance_correlation_binding.cpp)
target_link_libraries(unsmear_dcor PRIVATE unsmear::kernels)

add_executable(unsmear_coverage EXCLUDE_FROM_ALL coverage_main.cpp)
target_include_directories(unsmear_coverage PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(unsmear_coverage PRIVATE unsmear::xsec)
