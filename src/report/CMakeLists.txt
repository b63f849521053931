find_package(ROOT 6.32 REQUIRED COMPONENTS Gpad Graf Hist RIO)
find_package(inja 3.5 REQUIRED)
unsmear_layer(report PUBLIC unsmear::stats
  PRIVATE pantor::inja ROOT::Gpad ROOT::Graf ROOT::Hist ROOT::RIO)
# The time goes into ROOT, and this layer compiles in half the time without optimisation.
target_compile_options(unsmear_report PRIVATE -O0)
