#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/base/loss_curve.hpp"
#include "unsmear/train/fit.hpp"

namespace unsmear {

/// Runs each of a model's trainings once, however often it is asked for. A checkpoint holds the
/// finished ones and the trainer's state for the current one, so a resumed run must ask in the same
/// order.
class NamedFits {
 public:
  explicit NamedFits(FitOptions options);

  struct Result {
    std::vector<float> parameters;
    WeightSpread spread;
    TrainingRecord record;
  };
  /// `train` gets the options with the stage's name and checkpoints, and adds the rest.
  Result get(const std::string& name, const std::function<Fit(FitOptions)>& train);

  /// For long work between the trainings. If the job is cancelled, it saves the finished ones
  /// first.
  void stop_if_cancelled() const;

  [[nodiscard]] const FitOptions& options() const { return options_; }

 private:
  FitOptions options_;
  TensorFile finished_;
};

}  // namespace unsmear
