find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(xsec PUBLIC unsmear::unfold unsmear::reweight PRIVATE OpenMP::OpenMP_CXX)
