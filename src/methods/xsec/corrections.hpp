#pragma once

#include <optional>
#include <string>

#include "unsmear/train/density_ratio.hpp"
#include "unsmear/xsec/experiment.hpp"

namespace unsmear {

/// The classifiers that turn the posterior samples of selected events into fiducial events.
struct Corrections {
  /// Below this share of the mean efficiency, dividing by it would give a few events all the
  /// weight.
  static constexpr double min_efficiency = 0.1;

  /// Trains both classifiers on the experiment's simulation.
  static Corrections learn(const TruthBinning& binning, const Experiment& experiment,
                           FitOptions options);

  /// Reads the safetensors file that `serialise` makes. Throws InputError for other bytes.
  static Corrections parse(std::string_view bytes);
  [[nodiscard]] std::string serialise() const;

  /// Throws InputError unless they were learned for such variables and conditions.
  void check(const TruthBinning& binning, std::size_t conditions) const;

  /// Returns the share of the fiducial events' `weights` that lies below the least efficiency.
  [[nodiscard]] double extrapolated(const TruthBinning& binning, const Experiment& experiment,
                                    std::span<const double> weights) const;

  /// P(selected | truth) of fiducial events, from `TruthBinning::network_inputs`.
  DensityRatio efficiency;
  /// P(it has a truth | reco), from the flow's conditions. Empty where nearly all events have one.
  std::optional<DensityRatio> purity;
};

}  // namespace unsmear
