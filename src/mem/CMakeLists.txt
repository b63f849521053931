find_package(OpenMP REQUIRED COMPONENTS CXX)
unsmear_layer(mem
  PUBLIC unsmear::learn unsmear::physics unsmear::validate
  PRIVATE OpenMP::OpenMP_CXX
  TEST unsmear::card)
if(TEST mem)
  set_tests_properties(mem PROPERTIES COST 1)
endif()
