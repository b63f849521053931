unsmear_layer(event PUBLIC unsmear::expr)
