unsmear_layer(reconstruction PUBLIC unsmear::mapping unsmear::nn)
# The features take many roots, none of a negative number, and call small functions across files.
target_compile_options(unsmear_reconstruction PRIVATE -fno-math-errno -fno-semantic-interposition)
