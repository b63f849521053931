unsmear_layer(events PUBLIC unsmear::base)
