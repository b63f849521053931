find_package(ROOT 6.36 CONFIG REQUIRED COMPONENTS Tree ROOTNTuple)
find_package(HighFive 3 REQUIRED)
find_package(HepMC3 3.3 REQUIRED)
find_package(Parquet REQUIRED)
find_package(ZLIB REQUIRED)

set(formats ROOT::Tree ROOT::ROOTNTuple HighFive::HighFive Parquet::parquet_shared ZLIB::ZLIB)
unsmear_layer(io
  PUBLIC unsmear::events
  PRIVATE ${formats} HepMC3::HepMC3
  TEST ${formats} ROOT::Physics ROOT::GenVector)
