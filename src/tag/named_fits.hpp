#pragma once

#include <functional>
#include <string>
#include <vector>

#include "unsmear/base/training_record.hpp"
#include "unsmear/learn/fit.hpp"

namespace unsmear {

/// Runs each training once, however many taggers build on it. A checkpoint holds the finished ones
/// and the trainer's state for the current one, so a resumed run must ask in the same order.
class NamedFits {
 public:
  explicit NamedFits(FitOptions options);

  struct Result {
    std::vector<float> parameters;
    TrainingRecord record;
  };
  /// `train` gets options that lack only the settings and the start.
  Result get(const std::string& name, const std::function<Fit(FitOptions)>& train);

  [[nodiscard]] const FitOptions& options() const { return options_; }

 private:
  FitOptions options_;
  TensorFile finished_;
};

}  // namespace unsmear
