#pragma once

#include "unsmear/mapping/coordinates.hpp"

// The defaults of `flow_network` and `flow_training`, adjusted for a flow over whole events.

namespace unsmear {

NetworkSpec sampler_network(const Analysis& analysis, const Coordinates& c, double events);
TrainingSpec sampler_training(const Analysis& analysis, const Coordinates& c, double events,
                              bool on_gpu);

}  // namespace unsmear
