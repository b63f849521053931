find_package(Eigen3 REQUIRED NO_MODULE)
find_package(ROOT 6.36 REQUIRED COMPONENTS Minuit2)
unsmear_layer(stats PUBLIC unsmear::base PRIVATE Eigen3::Eigen ROOT::Minuit2)
