#pragma once

#include <span>
#include <string>
#include <vector>

#include "unsmear/event/dataset.hpp"
#include "unsmear/event/quantity.hpp"
#include "unsmear/mapping/phase_space.hpp"

namespace unsmear {

/// A range that all training events keep, and whose ends are no accident of their number: a cut of
/// the generator, a mass window, or the sign of a number.
struct Threshold {
  Quantity quantity;
  Interval range = whole_line;

  [[nodiscard]] bool admits(const double* sampled) const;
  /// Returns a text such as "pt(lm) >= 25".
  [[nodiscard]] std::string text() const;
};

/// Looks at the sampled numbers, particles, pairs and resonances, except what the mapping fixes.
std::vector<Threshold> find_thresholds(const Analysis& analysis, const PhaseSpaceMapping& mapping,
                                       const Dataset& sample);

bool keeps_thresholds(std::span<const Threshold> thresholds, const double* sampled);

/// Moves each plain number that lies beyond its threshold onto it.
void clamp_numbers(std::span<const Threshold> thresholds, double* sampled);

Json store_thresholds(std::span<const Threshold> thresholds);
std::vector<Threshold> restore_thresholds(const Setting& json, const EventSchema& sampled);

}  // namespace unsmear
