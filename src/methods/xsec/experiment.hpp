#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "unsmear/reweight/propagation.hpp"
#include "unsmear/xsec/summaries.hpp"

namespace unsmear {

/// The input of a method: events, which many experiments share, with weights of its own.
struct Experiment {
  struct Part {
    std::shared_ptr<const Dataset> events;
    std::shared_ptr<const SeenEvents> seen;
    std::vector<double> weights;

    [[nodiscard]] SelectedEvents selected() const {
      return {&seen->placed, weights, events->reco.keys};
    }
  };
  struct Truth {
    std::shared_ptr<const SampleTruth> events;
    std::vector<double> weights;  ///< One for each of `events->generated`.

    [[nodiscard]] CountedEvents counted() const {
      return {&events->generated.placed, weights, events->keys, events->generated.bin_indices,
              events->size};
    }
  };

  std::vector<Part> observed;
  std::vector<Part> backgrounds;
  Part simulation;
  Truth simulated_truth;
  std::optional<Truth> observed_truth;  ///< The truth of the first observed part, if known.
  bool is_expected = false;             ///< The observed events are made from the predicted ones.

  /// Returns the fit's view of the events, which refers to this experiment.
  [[nodiscard]] Comparison comparison() const;
  /// Returns the factor on the simulation that makes it as large as the data's signal.
  [[nodiscard]] double signal_scale() const;
};

/// A weight or a factor for each of a simulation's selected events, and for each fiducial one.
struct SimulatedWeights {
  std::vector<double> selected;
  std::vector<double> generated;
};

/// Prepares the samples for a method. Those whose events `earlier` holds already are taken from
/// there.
Experiment make_experiment(const TruthBinning& binning, const Summaries& summaries,
                           const MeasuredSamples& samples, const Experiment* earlier = nullptr);

/// Returns the experiment with its simulation's weights replaced.
Experiment with_simulation(Experiment experiment, SimulatedWeights weights);

/// Draws a Poisson number of this mean.
double poisson(double mean, Random random);

// Poisson bootstrap replicas. Each event occurs n ~ Poisson(1) times, with its truth, where n
// depends on `random` and the event's key alone.

double copies_of(std::uint64_t key, Random random);
Experiment with_data_resampled(Experiment experiment, Random random);
/// Resamples the simulation and the backgrounds.
Experiment with_simulation_resampled(Experiment experiment, Random random);

/// Half of the simulation and the backgrounds act as data, and the other half as they are. The
/// simulation's weights are first multiplied by `scale`.
Experiment split_in_halves(Experiment experiment, double scale);

/// Replaces the data by exactly what the backgrounds and the simulation expect, if that has these
/// weights, scaled to the data's signal.
Experiment as_expected(Experiment experiment, SimulatedWeights weights);

/// Adds to such an expectation the fluctuation of a replica of the `observed` events.
Experiment with_noise_of(Experiment expectation, std::span<const Experiment::Part> observed,
                         Random random);

}  // namespace unsmear
