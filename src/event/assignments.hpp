#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace unsmear {

/// A parton, which is to be assigned one of the jets at the places from `first` up to `end`.
struct Parton {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t kind = 0;  ///< Partons of one kind have no order among them.
};

/// The place of a parton that an assignment leaves without a jet.
inline constexpr std::size_t no_place = std::numeric_limits<std::size_t>::max();

/// Returns the first `max_assignments` ways to give each parton a place of its own, where up to
/// `max_lost` may go without. Partons of one kind get rising places.
std::vector<std::vector<std::size_t>> list_assignments(std::span<const Parton> partons,
                                                       std::size_t max_lost,
                                                       std::size_t max_assignments);

}  // namespace unsmear
