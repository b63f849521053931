#pragma once

#include <cstddef>
#include <span>

#include "unsmear/tag/card/tagger.hpp"
#include "unsmear/train/fit.hpp"

// Classifiers whose score on the background is penalised for depending on other variables. Each
// goes on from the trained classifier in `options.start`. No weight may be negative.

namespace at {
class Tensor;
}

namespace unsmear {

/// The training events. Each span has a row for each event.
struct DecorrelationSet {
  std::span<const float> inputs;
  std::span<const float> labels;   ///< 1 for signal and 0 for background.
  std::span<const float> targets;  ///< What the score should not depend on.
  std::span<const double> weights;
};

/// The penalty sees the score σ(logit − t), where t is the logit that `efficiency` of a batch's
/// signal reaches. It thus looks hardest at the little background near the cut, and not at the
/// bulk.
struct Penalty {
  double lambda = 0;
  double efficiency = 0.5;
};

/// Returns `squared_distance_correlation` between `scores` and the rows of `targets`, with a
/// gradient for the scores. The events' `shares` sum to 1, or are all 0.
at::Tensor correlation_on_cpu(const at::Tensor& scores, const at::Tensor& targets,
                              const at::Tensor& shares);

/// Does the same by sums over all pairs, without waiting for the device.
at::Tensor correlation_on_gpu(const at::Tensor& scores, const at::Tensor& targets,
                              const at::Tensor& shares);

/// Cross entropy + λ dCor²(score, targets) over each batch's background (Kasieczka and Shih 2020).
/// λ is raised to its value over the first steps. A batch without background has no penalty.
Fit fit_disco(const MlpLayout& layout, const DecorrelationSet& set, Penalty penalty,
              const FitOptions& options);

/// Cross entropy − λ × the loss of an adversary, which learns at the same time to predict the
/// background's targets from its score (Louppe, Kagan and Cranmer 2017). A binned adversary has one
/// target, the number of a bin. The result has the classifier's parameters and cross entropy alone.
Fit fit_against_adversary(const MlpLayout& layout, const DecorrelationSet& set, AdversaryKind kind,
                          Penalty penalty, const FitOptions& options);

/// Trains as `fit_flow` does, but takes all steps and keeps the last. That suits a small flow whose
/// tails matter, since the loss of held-out events hardly sees them.
Fit fit_smooth_flow(const FlowLayout& layout, std::span<const float> points,
                    std::span<const float> conditions, std::span<const double> weights,
                    const FitOptions& options);

}  // namespace unsmear
