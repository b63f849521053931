#pragma once

#include "unsmear/reconstruction/build_plans.hpp"

namespace unsmear {

/// Where a coordinate counts from, and which way.
struct Origin {
  double value = 0;
  double sign = 1;

  /// These are `Axis::to_line` and its inverse. An `absolute` coordinate counts from 0.
  double to_line(const Axis& axis, bool absolute, double coordinate,
                 double* log_det = nullptr) const {
    return sign * axis.to_line(coordinate, absolute ? 0 : axis.origin_at(value), log_det);
  }
  [[nodiscard]] double from_line(const Axis& axis, bool absolute, double line) const {
    return axis.from_line(sign * line, absolute ? 0 : axis.origin_at(value));
  }
};

/// Appends the conditions of a step's flow to `features`, and an origin for each of its coordinates
/// to `origins`. Both are made of the reco event and of what the earlier steps have built.
///
/// The conditions are few, and local to the step's own particle, so that a small sample is enough.
/// Where the step decides what later ones solve for, they tell how well that would fit.
void describe_step(const DecayChains& chains, const BuildPlan& plan, const BuildStep& step,
                   const PartialEvent& partial, std::vector<float>& features,
                   std::vector<Origin>& origins);

}  // namespace unsmear
