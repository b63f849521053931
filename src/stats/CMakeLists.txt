find_package(Eigen3 REQUIRED NO_MODULE)
unsmear_layer(stats PRIVATE unsmear::base Eigen3::Eigen TEST unsmear::base)
