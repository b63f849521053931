#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "unsmear/stats/weighted.hpp"

// Nearest-neighbour tests of a generator, on rows of `width` coordinates of like size.

namespace unsmear {

struct NeighbourTests {
  /// The share of held-out events that have a generated one nearer than their fifth held-out
  /// neighbour (Naeem et al. 2020). An exact generator has 1 − 2⁻⁵; a collapsed one has less.
  Estimate coverage;
  /// The share of generated events that are nearer to a training event than all but 1% of the
  /// held-out ones are. An exact generator has 1%; one that copies has more.
  std::optional<Estimate> copies;

  static constexpr double exact_coverage = 1 - 1.0 / 32;
  static constexpr double exact_copies = 0.01;
};

/// `held_out` and `generated` have equally many rows, and at least 100. `training` may be empty.
NeighbourTests neighbour_tests(std::span<const float> held_out, std::span<const float> generated,
                               std::span<const float> training, std::size_t width);

}  // namespace unsmear
