#pragma once

#include <optional>
#include <string>

#include "unsmear/learn/density_ratio.hpp"
#include "unsmear/xsec/frame.hpp"

namespace unsmear {

/// The classifiers that stand beside the flow.
struct Corrections {
  /// Below this share of the mean efficiency, dividing by it would give a few events all the
  /// weight.
  static constexpr double least_efficiency = 0.1;

  /// `weights` are those of the selected events, and `generated_weights` of the fiducial ones.
  static Corrections learn(const Frame& frame, const Model& flow, const SampleEvents& events,
                           const SampleTruth& truth, std::span<const double> weights,
                           std::span<const double> generated_weights, FitOptions options);

  /// As a safetensors file. Throws InputError for other bytes.
  static Corrections parse(std::string_view bytes);
  [[nodiscard]] std::string serialise() const;

  /// P(selected | truth) of fiducial events, from `Terms::network_inputs`.
  DensityRatio efficiency;
  /// P(it has a truth | reco), from the flow's conditions. Empty where nearly all events have one.
  std::optional<DensityRatio> purity;
};

}  // namespace unsmear
