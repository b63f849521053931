# A LibTorch with CUDA makes the whole program one with CUDA.
find_library(TORCH_CUDA torch_cuda PATH_SUFFIXES ../../lib NO_CACHE)
if(TORCH_CUDA)
  set(UNSMEAR_CUDA ON)
endif()

if(UNSMEAR_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "The GPUs that the kernels are compiled for")
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  enable_language(CUDA)
  # CUDA's libraries call a newer C library than the one that ROOT makes the compiler link against.
  # The system's own is new enough when they run.
  add_link_options(LINKER:--allow-shlib-undefined)
endif()
