unsmear_layer(jobs
  PUBLIC unsmear::base
  PRIVATE unsmear::card unsmear::io unsmear::unfold unsmear::report
  TEST unsmear::io unsmear::runtime)
