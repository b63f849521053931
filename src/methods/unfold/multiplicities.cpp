#include "unsmear/unfold/multiplicities.hpp"

#include <algorithm>
#include <map>

#include "unsmear/base/format.hpp"

namespace unsmear {

std::uint64_t multiplicity_of(const EventSchema& reco, const double* row) {
  std::uint64_t key = 0;
  for (const auto& slot : reco.slots()) {
    if (slot.kind == Slot::Kind::collection) key = key * (slot.size + 1) + slot.objects_in(row);
  }
  return key;
}

std::vector<double> balanced_weights(std::span<const std::uint64_t> multiplicities,
                                     std::span<const double> weights) {
  // Without a limit, a handful of rare events would fill much of every batch.
  constexpr double largest_factor = 10;
  std::map<std::uint64_t, double> sums;
  double commonest = 0;
  for (std::size_t e = 0; e < weights.size(); ++e) {
    commonest = std::max(commonest, sums[multiplicities[e]] += weights[e]);
  }
  std::vector balanced(weights.begin(), weights.end());
  for (std::size_t e = 0; e < weights.size(); ++e) {
    if (weights[e] > 0)
      balanced[e] *= std::min(commonest / sums[multiplicities[e]], largest_factor);
  }
  return balanced;
}

std::vector<NamedExpression> multiplicity_slices(const EventSchema& reco,
                                                 std::span<const double> rows) {
  constexpr std::size_t min_events = 100;
  std::vector<NamedExpression> slices;
  for (const auto& slot : reco.slots()) {
    if (slot.kind != Slot::Kind::collection) continue;
    std::map<std::size_t, std::size_t> events;
    for (std::size_t first = 0; first < rows.size(); first += reco.width()) {
      ++events[slot.objects_in(&rows[first])];
    }
    struct Range {
      std::size_t low, high, events;
    };
    std::vector<Range> ranges;
    std::size_t left = rows.size() / reco.width();
    for (const auto& [size, count] : events) {
      if (ranges.empty() || std::min(ranges.back().events, left) >= min_events) {
        ranges.push_back({size, size, 0});
      }
      ranges.back().high = size;
      ranges.back().events += count;
      left -= count;
    }
    if (ranges.size() < 2) continue;
    for (const auto& [low, high, count] : ranges) {
      if (low == high) {
        slices.push_back(
            {formatted("{} {}", low, slot.name), formatted("count({}) == {}", slot.name, low)});
      } else {
        slices.push_back({formatted("{} to {} {}", low, high, slot.name),
                          formatted("{} <= count({}) <= {}", low, slot.name, high)});
      }
    }
  }
  return slices;
}

}  // namespace unsmear
