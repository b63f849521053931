find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(unfold PUBLIC unsmear::learn unsmear::validate PRIVATE OpenMP::OpenMP_CXX)
