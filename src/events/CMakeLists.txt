unsmear_layer(events PUBLIC unsmear::spec)
