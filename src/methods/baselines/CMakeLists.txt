find_package(Torch REQUIRED)
unsmear_method(baselines PUBLIC unsmear::unfold PRIVATE torch TEST torch unsmear::tag)
# The card names the kernel's form, but the launcher is not to link the kernels.
target_include_directories(unsmear_baselines_card PUBLIC ${PROJECT_BINARY_DIR}/include/kernels)
