unsmear_layer(spec PUBLIC unsmear::base)
