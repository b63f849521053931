#pragma once

#include "unsmear/learn/fit.hpp"
#include "unsmear/mem/measurement_model.hpp"
#include "unsmear/mem/simulated_events.hpp"

namespace unsmear {

/// Selected events of the background, as rows of the signal's reco side.
struct BackgroundEvents {
  std::vector<double> reco_rows;
  std::vector<double> weights;
};

/// Trains all networks of a measurement. It needs no matrix element. The model lacks its
/// provenance.
MeasurementModel train_measurement(Analysis analysis, SimulatedEvents events,
                                   const BackgroundEvents& background, FitOptions options);

}  // namespace unsmear
