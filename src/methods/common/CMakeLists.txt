unsmear_layer(common PUBLIC unsmear::dataset unsmear::report unsmear::train)
