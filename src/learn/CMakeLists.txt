find_package(Torch REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(learn PUBLIC unsmear::runtime PRIVATE torch OpenMP::OpenMP_CXX TEST torch hwy::hwy)
