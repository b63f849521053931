#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "unsmear/xsec/reco_moments.hpp"
#include "unsmear/xsec/unfolder.hpp"

namespace unsmear {

/// The input of the chain: unfolded events, which many experiments share, with weights of its own.
struct Experiment {
  struct Part {
    std::shared_ptr<const UnfoldedEvents> unfolded;
    Counts counts;
  };
  struct Truth {
    std::shared_ptr<const SampleTruth> events;
    std::vector<double> weights;  ///< Of `events->generated`.
  };

  Indices summary_sizes;
  std::vector<Part> observed;
  std::vector<Part> backgrounds;
  Part simulation;
  Truth simulated_truth;
  std::optional<Truth> observed_truth;  ///< Where it is known.
  bool is_independent = true;           ///< As for a `RecoComparison`.

  /// The observed events less the backgrounds.
  [[nodiscard]] double signal_events() const;
};

/// Unfolds the samples, but takes from `earlier`, unless null, those whose events it holds already.
Experiment make_experiment(const Frame& frame, const Unfolder& unfolder,
                           const MeasuredSamples& samples, const Experiment* earlier = nullptr);

/// A Poisson number of this mean.
double poisson(double mean, Random random);

// Poisson bootstrap replicas. Each event occurs n ~ Poisson(1) times, with all its samples and its
// truth, where n depends on `random` and the event's key alone.

Experiment with_data_resampled(Experiment experiment, Random random);
/// The backgrounds too.
Experiment with_simulation_resampled(Experiment experiment, Random random);

/// Half of the simulation and the backgrounds act as data, and the other half as they are. The
/// simulation's weights are first multiplied by `scale`.
Experiment split_in_halves(Experiment experiment, double scale);

/// In place of the data, exactly what the simulation expects with these factors on the truth of its
/// selected and of its fiducial events, scaled to the data's signal.
Experiment as_expected(Experiment experiment, std::span<const double> matched_factors,
                       std::span<const double> generated_factors);

/// Draws data from such an expectation.
Experiment with_data_drawn(Experiment expectation, Random random);

}  // namespace unsmear
