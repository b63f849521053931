find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(xsec PUBLIC unsmear::unfold PRIVATE OpenMP::OpenMP_CXX)
