find_package(ROOT 6.32 REQUIRED COMPONENTS Hist RIO)
find_package(yaml-cpp REQUIRED)
# YODA has no CMake package.
find_library(YODA_LIBRARY YODA REQUIRED)
find_path(YODA_INCLUDE YODA/WriterYODA.h REQUIRED)
unsmear_method(xsec
  PUBLIC unsmear::unfold unsmear::reweight
  PRIVATE unsmear::baselines ROOT::Hist ROOT::RIO yaml-cpp::yaml-cpp ${YODA_LIBRARY})
target_include_directories(unsmear_xsec_apart SYSTEM PRIVATE ${YODA_INCLUDE})
# Its headers compile slowly, and need not do so again whenever a plot changes.
set_source_files_properties(report/yoda_estimates.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(TEST xsec)
  target_compile_definitions(test_xsec PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
  set_tests_properties(xsec PROPERTIES COST 1)
endif()
