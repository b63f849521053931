unsmear_layer(base PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(unsmear_base PRIVATE UNSMEAR_VERSION="${PROJECT_VERSION}")
