#pragma once

#include <span>
#include <vector>

#include "unsmear/nn/networks.hpp"
#include "unsmear/train/fit.hpp"

// Event weights from the odds of a classifier.

namespace unsmear {

/// Returns weights of at least 0 that give the same distribution of `inputs` as the signed
/// `weights`, with which a likelihood would have no maximum. They are |w| (2 p − 1), where a
/// classifier's p is the local share of Σ |w| that is positive (Nachman and Thaler 2020). Where the
/// weights cancel, as sWeights do in the background, the negative part of the noise is set against
/// the positive part.
///
/// Throws InputError where the net weight of a region is below −1% of the total, and events that
/// the classifier has not seen confirm that it is negative. It uses only the seed of
/// `options.training`.
std::vector<double> positive_weights(std::span<const float> inputs, std::span<const double> weights,
                                     const FitOptions& options);

/// Rows of a classifier's inputs, each with a weight of either sign.
struct WeightedInputs {
  std::span<const float> inputs;
  std::span<const double> weights;
};

/// The local ratio of two samples' weights, from the odds of a classifier between them.
class DensityRatio {
 public:
  /// Each sample's weights must add up to more than 0. Negative ones go through `positive_weights`.
  /// It uses only the seed of `options.training`.
  DensityRatio(WeightedInputs numerator, WeightedInputs denominator, FitOptions options);
  /// Restores what `store` has put under this name. Throws InputError where that does not fit
  /// together.
  DensityRatio(const TensorFile& file, const std::string& name);
  void store(TensorFile& file, const std::string& name) const;

  [[nodiscard]] std::size_t inputs() const { return network_.layout().front().inputs; }
  /// Returns the ratio of the two sums of weights.
  [[nodiscard]] double overall() const { return totals_; }

  [[nodiscard]] std::vector<double> operator()(std::span<const float> inputs) const;

 private:
  Mlp network_;
  double totals_;
};

}  // namespace unsmear
