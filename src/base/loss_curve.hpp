#pragma once

#include <cstdint>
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

}  // namespace unsmear
