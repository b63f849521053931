find_package(Torch REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(train PUBLIC unsmear::runtime PRIVATE unsmear::gpu torch OpenMP::OpenMP_CXX TEST torch hwy::hwy)

# An encoder keeps its tensor operations in its own folder.
target_sources(unsmear_train PRIVATE ../nn/encoders/encoder_torch.cpp)

set_source_files_properties(cuda_graph.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(UNSMEAR_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(unsmear_train PRIVATE CUDA::cudart)
  # The second lets `make cuda-sources` compile the file with the headers of the CPU's LibTorch.
  set_source_files_properties(cuda_graph.cpp PROPERTIES
    COMPILE_DEFINITIONS "UNSMEAR_CUDA;C10_CUDA_NO_CMAKE_CONFIGURE_FILE")
endif()
