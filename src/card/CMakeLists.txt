find_package(tomlplusplus REQUIRED)
unsmear_layer(card PUBLIC unsmear::events PRIVATE tomlplusplus::tomlplusplus)
# It only reads settings, and compiles much faster with little optimisation.
target_compile_options(unsmear_card PRIVATE -O1)
