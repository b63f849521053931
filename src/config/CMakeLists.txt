find_package(tomlplusplus REQUIRED)
unsmear_layer(config PUBLIC unsmear::expr PRIVATE tomlplusplus::tomlplusplus)
# It only reads settings, and compiles much faster with little optimisation.
target_compile_options(unsmear_config PRIVATE -O1)
