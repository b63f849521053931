find_package(ROOT 6.36 CONFIG REQUIRED COMPONENTS Tree ROOTNTuple)
find_package(HighFive 3 REQUIRED)
find_package(ZLIB REQUIRED)

unsmear_layer(io
  PUBLIC unsmear::events
  PRIVATE ROOT::Tree HighFive::HighFive ZLIB::ZLIB
  TEST ROOT::Tree ROOT::Physics ROOT::GenVector HighFive::HighFive ZLIB::ZLIB)
