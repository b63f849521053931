find_package(tomlplusplus REQUIRED)
unsmear_layer(card PUBLIC unsmear::events PRIVATE tomlplusplus::tomlplusplus)
