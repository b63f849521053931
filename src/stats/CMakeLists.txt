unsmear_layer(stats PRIVATE unsmear::base TEST unsmear::base)
