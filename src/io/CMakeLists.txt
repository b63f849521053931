find_package(ROOT 6.36 CONFIG REQUIRED COMPONENTS Tree ROOTNTuple)
find_package(HighFive 3 REQUIRED)
find_package(HepMC3 3.3 REQUIRED)
find_package(Parquet REQUIRED)
find_package(ZLIB REQUIRED)
find_package(libdeflate REQUIRED)

set(formats ROOT::Tree ROOT::ROOTNTuple HighFive::HighFive Parquet::parquet_shared ZLIB::ZLIB)
unsmear_layer(io
  PUBLIC unsmear::expr
  PRIVATE ${formats} HepMC3::HepMC3 libdeflate::libdeflate_shared
  TEST ${formats} ROOT::Physics ROOT::GenVector)

# Most files only call a library, and compile much faster with little optimisation. These few loop
# over every number.
target_compile_options(unsmear_io PRIVATE $<$<CONFIG:Release>:-O1>)
unsmear_compile_apart(io $<$<CONFIG:Release>:-O3>
  event_file.cpp numbers.cpp writer.cpp root/basket_reader.cpp four_vectors.cpp
  text/csv_cell.cpp text/csv_rows.cpp)
