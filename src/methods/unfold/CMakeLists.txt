unsmear_method(unfold)
