#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "unsmear/baselines/card/mmd.hpp"
#include "unsmear/train/fit.hpp"

// The networks that are not trained by their likelihood alone, on the same trainer.

namespace unsmear {

/// Invariant masses as functions of a Cartesian point.
struct MassMap {
  /// A row for each particle's px, py, pz and log(m + `mass_offset`): its factor for each of the
  /// point's values, and then a constant.
  std::vector<float> particles;
  std::vector<float> sums;  ///< A row for each mass, with 1 for each particle that it includes.
};

/// What is to be sampled given what, with a row for each event.
struct SampledLevel {
  std::span<const float> points;
  std::span<const float> conditions;
  MassMap masses;  ///< Empty if there is no MMD loss.
};

/// Trains a flow by its likelihood, and by the MMD of the masses of its samples.
Fit fit_flow_with_mmd(const FlowLayout& layout, const SampledLevel& level, const MmdSpec& mmd,
                      std::span<const double> weights, const FitOptions& options);

/// Trains both directions of an INN, each by the squared error of its points and the MMD of its
/// points, masses and noise. Each level's conditions are points of the other.
Fit fit_inn(const FlowLayout& layout, const SampledLevel& truth, const SampledLevel& reco,
            const MmdSpec& mmd, std::span<const double> weights, const FitOptions& options);

/// A `Generator`'s layers, and those of the network that trains it, whose parameters follow.
struct GeneratorLayout {
  MlpLayout generator;
  /// It takes a point, and then any conditions. A critic gives a logit, and an encoder its
  /// `encoder_outputs`.
  MlpLayout partner;
  std::size_t noise = 0;
};

/// The two networks' losses do not tell how good the generator is, so the validation loss is a
/// distance between its samples and the events.
Fit fit_gan(const GeneratorLayout& layout, const SampledLevel& level, const MmdSpec& mmd,
            std::span<const double> weights, const FitOptions& options);

/// A VAE's encoder gives the normal z = μ + σ ∘ (ε + L ε) for the noise: μ, log σ, and the first
/// columns of the strictly lower triangular L. Without L the bound would charge the decoder as much
/// for most correlations as they gain.
constexpr std::size_t encoder_outputs(std::size_t noise) {
  return noise * (2 + std::min<std::size_t>(noise, 12));
}

/// Maximises the evidence lower bound.
Fit fit_vae(const GeneratorLayout& layout, const SampledLevel& level,
            std::span<const double> weights, const FitOptions& options);

}  // namespace unsmear
