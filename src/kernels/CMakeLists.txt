unsmear_layer(kernels PUBLIC unsmear::spec PRIVATE hwy::hwy TEST hwy::hwy)
# Highway includes each of these sources again for every instruction set.
set_target_properties(unsmear_kernels PROPERTIES UNITY_BUILD OFF)

# Kernels keep vectors in arrays, which scalable vector types forbid, so Arm runs on NEON. The other
# targets left out add nothing for float32 arithmetic.
set(left_out "HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_NEON_BF16|HWY_ALL_SVE|HWY_RVV")
if(hwy_VERSION VERSION_GREATER_EQUAL 1.3)
  string(APPEND left_out "|HWY_AVX10_2")
endif()
target_compile_definitions(unsmear_kernels PUBLIC "$<BUILD_INTERFACE:HWY_DISABLED_TARGETS=(${left_out})>")

if(UNSMEAR_SANITIZE)
  # Unrolling moves those arrays into registers, where no sanitizer checks each access.
  target_compile_options(unsmear_kernels PRIVATE -O3)
  # These checks would keep a matrix product's tile in memory, at ten times the cost. Its loads and
  # stores are still checked.
  set_source_files_properties(dense.cpp PROPERTIES COMPILE_OPTIONS
    "-fno-sanitize=undefined;-fno-sanitize-address-use-after-scope;--param=asan-stack=0")
endif()
