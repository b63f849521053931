#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "unsmear/events/side.hpp"
#include "unsmear/stats/weighted.hpp"

namespace unsmear {

/// Signal and background events, as rows of the card's [reco].
struct LabelledEvents {
  Side side;
  std::vector<double> rows;
  std::vector<std::uint8_t> is_signal;
  std::vector<double> weights;

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  /// The number at one place of each row.
  [[nodiscard]] std::vector<double> column(std::size_t place) const;
  [[nodiscard]] std::vector<WeightedRow> of_class(bool signal) const;
  [[nodiscard]] LabelledEvents take(std::span<const std::size_t> events) const;
  [[nodiscard]] LabelledEvents one_class(bool signal) const;

  /// Throws InputError unless each class has a positive weight and is worth `fewest` events.
  void require_both_classes(double fewest) const;

  /// Tells these events from any others.
  [[nodiscard]] std::string fingerprint() const;
};

inline const char* class_name(bool signal) { return signal ? "signal" : "background"; }

}  // namespace unsmear
