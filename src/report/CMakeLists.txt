find_package(ROOT 6.32 REQUIRED COMPONENTS Gpad Graf Hist RIO)
find_package(yaml-cpp REQUIRED)
# YODA has no CMake package.
find_library(YODA_LIBRARY YODA REQUIRED)
find_path(YODA_INCLUDE YODA/WriterYODA.h REQUIRED)
unsmear_layer(report
  PUBLIC unsmear::base unsmear::validate
  PRIVATE ROOT::Gpad ROOT::Graf ROOT::Hist ROOT::RIO yaml-cpp::yaml-cpp ${YODA_LIBRARY})
target_include_directories(unsmear_report SYSTEM PRIVATE ${YODA_INCLUDE})
# Its headers compile slowly, and need not do so again whenever a plot changes.
set_source_files_properties(yoda_estimates.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The time goes into ROOT, and this layer compiles in half the time without optimisation.
target_compile_options(unsmear_report PRIVATE -O0)
