find_package(Torch REQUIRED)
unsmear_method(tag PRIVATE torch unsmear::gpu)
