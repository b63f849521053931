find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(reweight PUBLIC unsmear::stats unsmear::kernels PRIVATE OpenMP::OpenMP_CXX)
