find_package(ROOT 6.32 REQUIRED COMPONENTS Gpad Graf Hist RIO)
find_package(yaml-cpp REQUIRED)
unsmear_layer(report
  PUBLIC unsmear::base unsmear::validate
  PRIVATE ROOT::Gpad ROOT::Graf ROOT::Hist ROOT::RIO yaml-cpp::yaml-cpp)
# The time goes into ROOT, and this layer compiles in half the time without optimisation.
target_compile_options(unsmear_report PRIVATE -O0)
