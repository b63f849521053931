find_package(Torch REQUIRED)
unsmear_method(baselines PUBLIC unsmear::unfold PRIVATE torch TEST torch unsmear::tag)
