# The launcher links only the ranks.
unsmear_layer(exec LIGHT ranks PUBLIC unsmear::io)
target_link_libraries(unsmear_exec_ranks PUBLIC unsmear::base PRIVATE ${CMAKE_DL_LIBS})

# Open MPI brings some thirty libraries, of which a few hook malloc and signals. Only this module
# links it, and only a process that mpirun has started loads the module.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 REQUIRED COMPONENTS CXX)
add_library(unsmear_mpi MODULE module_main.cpp)
target_include_directories(unsmear_mpi PRIVATE ${PROJECT_BINARY_DIR}/include/exec)
target_compile_features(unsmear_mpi PRIVATE cxx_std_20)
target_link_libraries(unsmear_mpi PRIVATE MPI::MPI_CXX)
set_target_properties(unsmear_mpi PROPERTIES
  PREFIX "" OUTPUT_NAME unsmear-mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
