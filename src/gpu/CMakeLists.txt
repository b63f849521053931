unsmear_layer(gpu PUBLIC unsmear::nn)
file(GLOB kernels CONFIGURE_DEPENDS *.cu)

if(UNSMEAR_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(unsmear_gpu PRIVATE ${kernels})
  set_target_properties(unsmear_gpu PROPERTIES UNITY_BUILD OFF CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Shared)
  target_link_libraries(unsmear_gpu PRIVATE CUDA::cudart)
  target_compile_definitions(unsmear_gpu PRIVATE UNSMEAR_CUDA)
  # The kernels call the constexpr functions of the lower layers. Division and roots are good to two
  # units in the last place.
  target_compile_options(unsmear_gpu PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -prec-div=false -prec-sqrt=false -ftz=true>)
endif()

if(TARGET test_gpu)
  find_package(Torch REQUIRED)
  target_link_libraries(test_gpu PRIVATE unsmear::train torch)
  target_compile_definitions(test_gpu PRIVATE UNSMEAR_SOURCE="${PROJECT_SOURCE_DIR}")
  if(NOT UNSMEAR_CUDA)
    # The kernels are plain C++ too, and run on the CPU with a thread for each of the GPU's.
    add_library(emulated_gpu OBJECT ${kernels})
    set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
    target_compile_options(emulated_gpu PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
    target_include_directories(emulated_gpu PRIVATE ${PROJECT_SOURCE_DIR}/tests/gpu/emulator)
    target_link_libraries(emulated_gpu PRIVATE unsmear::gpu)
    target_compile_definitions(emulated_gpu INTERFACE UNSMEAR_EMULATED)
    target_link_libraries(test_gpu PRIVATE emulated_gpu)
  endif()
endif()
