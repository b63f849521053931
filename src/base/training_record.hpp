#pragma once

#include <cstdint>
#include <string>

#include "unsmear/base/loss_curve.hpp"

namespace unsmear {

/// How one of a model's networks was trained.
struct TrainingRecord {
  std::string name;
  LossCurve losses;
  std::int64_t best_step = 0;  ///< The step whose weights the model holds.
};

}  // namespace unsmear
