#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "unsmear/runtime/networks.hpp"

namespace unsmear {

/// Describes a set by Σ network(member), which does not depend on the members' order (Zaheer et al.
/// 2017, Deep Sets). A member whose inputs are all zero is absent.
struct SetEncoder {
  std::size_t members = 0;  ///< The most that a set has.
  Mlp network;

  [[nodiscard]] std::size_t inputs() const { return members * network.layout().front().inputs; }
  [[nodiscard]] std::size_t outputs() const { return network.layout().back().outputs; }
};

/// Rows of `width` conditions end with the members of each set in turn. This replaces those by the
/// sets' descriptions.
std::vector<float> encode_sets(std::span<const SetEncoder> encoders, std::vector<float> conditions,
                               std::size_t width);

}  // namespace unsmear
