#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace unsmear {

/// Something that takes one of the places from `first` up to `end`, such as a quark one of the
/// jets.
struct Taker {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t kind = 0;  ///< Takers of one kind have no order among them.
};

/// In a deal, the place of a taker that gets none.
inline constexpr std::size_t no_place = std::numeric_limits<std::size_t>::max();

/// The first `most_deals` ways to give each taker a place of its own, where up to `most_lost` may
/// go without. Takers of one kind get rising places.
std::vector<std::vector<std::size_t>> list_deals(std::span<const Taker> takers,
                                                 std::size_t most_lost, std::size_t most_deals);

}  // namespace unsmear
