unsmear_layer(mapping PUBLIC unsmear::event)
