#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "unsmear/kernels/simd_batch.hpp"
#include "unsmear/stats/matrix.hpp"

// The last layer of OmniFold's classifiers: a convex fit that is linear in fixed features.

namespace unsmear {

/// The features φ of many events. Sums over events do not depend on the number of threads.
///
/// A fit's time goes into reading this table from memory, so it holds 16-bit fixed-point numbers.
class FeatureTable {
 public:
  static constexpr float largest = 2;  ///< Features are clamped to ± this.

  FeatureTable() = default;
  /// Creates a table of zeros.
  FeatureTable(std::size_t events, std::size_t features);

  [[nodiscard]] std::size_t events() const { return events_; }
  [[nodiscard]] std::size_t features() const { return features_; }
  /// Sets the features of the events from index × `lanes` on, from a SIMD batch as the kernels have
  /// it.
  void set_batch(std::size_t index, std::span<const float> values);

  /// Returns φ·θ for each of the first `events` events.
  [[nodiscard]] std::vector<float> combine(std::span<const double> theta, std::size_t events) const;
  /// Returns Σ w φ, over as many of the first events as there are weights.
  [[nodiscard]] std::vector<double> sum(std::span<const float> weights) const;
  /// Returns Σ w φ φᵀ + 1, in the same way. The identity is the curvature of a unit normal prior on
  /// θ.
  [[nodiscard]] Cholesky curvature(std::span<const float> weights) const;

 private:
  [[nodiscard]] const std::int16_t* batch(std::size_t index) const {
    return &values_[index * features_ * lanes];
  }

  std::size_t events_ = 0;
  std::size_t features_ = 0;
  std::vector<std::int16_t> values_;
};

/// Each event's weights in the two classes, which may be negative. An event may be in both.
struct ClassWeights {
  std::vector<float> numerator;
  std::vector<float> denominator;

  /// Returns the second derivative of each event's cross entropy at a logit of 0, with unsigned
  /// weights.
  [[nodiscard]] std::vector<float> curvatures() const;
};

struct LogRatio {
  std::vector<double> coefficients;  ///< θ.
  std::vector<float> values;         ///< φ·θ, for the events of the fit.
};

/// Fits log(numerator / denominator) = φ·θ by minimising the cross entropy plus θ² / 2.
///
/// It takes `steps` steps of conjugate gradients from θ = 0. Their number is fixed, so the result
/// is a continuous function of the weights. `preconditioner` is the table's `curvature` for similar
/// weights, and only affects how fast the steps converge.
LogRatio fit_log_ratio(const FeatureTable& table, const ClassWeights& weights,
                       const Cholesky& preconditioner, std::size_t steps);

}  // namespace unsmear
