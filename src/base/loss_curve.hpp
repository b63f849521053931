#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace unsmear {

/// The losses at one validation of a training.
struct LossPoint {
  std::int64_t step = 0;
  double training = 0;  ///< The mean since the point before.
  double validation = 0;

  bool operator==(const LossPoint&) const = default;
};

using LossCurve = std::vector<LossPoint>;

/// How one of a model's networks was trained.
struct TrainingRecord {
  std::string name;
  LossCurve losses;
  std::int64_t best_step = 0;  ///< The step whose weights the model holds.
};

}  // namespace unsmear
