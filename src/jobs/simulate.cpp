#include "unsmear/jobs/jobs.hpp"

#ifdef UNSMEAR_SIMULATE

#include "unsmear/simulate/run_simulation.hpp"

void unsmear::simulate(const SimulateOptions& options, const Monitor& monitor) {
  run_simulation(options.card, options.events, options.plugin, options.output, options.sharing,
                 options.run, monitor);
}

#else

void unsmear::simulate(const SimulateOptions&, const Monitor&) {
  throw InputError(
      "this build of unsmear has no Pythia and Delphes; configure it with -DUNSMEAR_SIMULATE=ON");
}

#endif
