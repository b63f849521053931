find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(tag PUBLIC unsmear::learn unsmear::validate PRIVATE OpenMP::OpenMP_CXX)
