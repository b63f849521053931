find_package(Eigen3 REQUIRED NO_MODULE)
# Its macros write ordered JSON from this version on. The runtime alone needs none of them.
find_package(nlohmann_json 3.12 REQUIRED)
find_package(ROOT 6.36 REQUIRED COMPONENTS Minuit2)
unsmear_layer(stats PUBLIC unsmear::base PRIVATE Eigen3::Eigen ROOT::Minuit2)
