#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "unsmear/event/dataset.hpp"

namespace unsmear {

/// A measurement takes an attribute by its bin. The probabilities of bins sum to 1 exactly, be the
/// attribute a tag, a continuous number or a mixture of both.
struct AttributeBins {
  static constexpr std::size_t max_bins = 8, max_attributes = 8;
  /// The bin of each of an object's attributes.
  using OfObject = std::array<std::uint8_t, max_attributes>;

  [[nodiscard]] std::uint8_t of(double value) const;
  /// Returns whether a value is one of the training's, or near their range if those are many.
  [[nodiscard]] bool knows(double value) const;

  [[nodiscard]] Json store() const;
  static AttributeBins restore(const Setting& json);

  std::vector<double> edges;   ///< Those between the bins.
  std::vector<double> values;  ///< Each bin's median.
  Interval range{};
  bool is_discrete = false;  ///< Each bin holds a single value.
};

/// Returns the bins of a slot's attributes: one for each value, or else about equally full ones.
std::vector<AttributeBins> bin_attributes(const Slot& slot, const EventTable& events);

}  // namespace unsmear
