#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/events/chart.hpp"
#include "unsmear/events/paired_sample.hpp"
#include "unsmear/events/quantity.hpp"

namespace unsmear {

/// A range that all training events keep, and whose ends are no accident of their number: a cut of
/// the generator, a mass window, or the sign of a number.
struct Threshold {
  Quantity quantity;
  Interval range = whole_line;

  [[nodiscard]] bool admits(const double* truth) const;
  /// Such as "pt(lm) > 25".
  [[nodiscard]] std::string text() const;
};

/// Looks at the truth's numbers, particles, pairs and resonances, except what the chart fixes.
std::vector<Threshold> find_thresholds(const Analysis& analysis, const Chart& chart,
                                       const PairedSample& sample);

bool keeps_thresholds(std::span<const Threshold> thresholds, const double* truth);

/// Moves each plain number that lies beyond its threshold onto it.
void clamp_numbers(std::span<const Threshold> thresholds, double* truth);

}  // namespace unsmear
