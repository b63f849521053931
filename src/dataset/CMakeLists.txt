unsmear_layer(dataset PUBLIC unsmear::config unsmear::exec unsmear::mapping unsmear::stats)
