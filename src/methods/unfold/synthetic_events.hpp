#pragma once

#include "unsmear/train/flow_rows.hpp"
#include "unsmear/unfold/growth.hpp"

// A posterior is often far more intricate than the detector that causes it. A flow that is short of
// events for the one can then have enough for the other, and draw as many more as it needs.

namespace unsmear {

/// The training's truths, each several times, with conditions that a flow of p(conditions | truth)
/// has drawn.
class SyntheticEvents {
 public:
  /// Trains that flow. The arguments must outlive this. All trainings hold out the same real events
  /// as `training` does.
  SyntheticEvents(const FlowRows& real, std::span<const double> weights,
                  const TrainingSpec& training, NamedFits& fits);

  /// Trains a flow on these events, and then briefly on the real ones. Its losses are those of the
  /// second training.
  GrownFlow train(const FlowPlan& plan, const std::string& name, std::uint64_t seed);

 private:
  const FlowRows& real_;
  std::span<const double> weights_;
  NamedFits& fits_;
  FlowRows drawn_;
};

}  // namespace unsmear
