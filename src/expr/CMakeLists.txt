unsmear_layer(expr PUBLIC unsmear::spec)
