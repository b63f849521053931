unsmear_layer(spec PUBLIC unsmear::base)
# It only reads and writes settings, and compiles much faster with little optimisation.
target_compile_options(unsmear_spec PRIVATE -O1)
