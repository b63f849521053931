#include "unsmear/event/distinct_values.hpp"

#include <algorithm>
#include <cmath>

namespace unsmear {
namespace {

/// The values as seen from one end: rank 0 is the most extreme, and values fall with the rank.
class Tail {
 public:
  Tail(std::span<const DistinctValue> values, bool upper, double scale)
      : values_(values), upper_(upper), scale_(scale) {}

  /// Returns how many times as far from the centre of the values from `rank` on the one before it
  /// is.
  [[nodiscard]] double jump(std::size_t rank) const {
    return distance(rank - 1, rank) / distance(rank, rank);
  }

  /// Returns whether a gap lies between `rank` and the `outer` values before it.
  ///
  /// In a tail P(X > x) ∝ x^(−1/γ), j log(X_j / X_j+1) is exponential with the mean γ for the j-th
  /// largest value (Rényi). Ten times that mean comes by chance once in 10⁴ samples, and less often
  /// in any lighter tail.
  [[nodiscard]] bool has_gap(std::size_t rank, std::size_t outer) const {
    const double ratio = jump(rank);
    // Labels and small counts have no tail to measure.
    if (values_.size() - rank < 20) return ratio > 30;
    if (ratio < 1.3) return false;
    const auto is_whole = [&](std::size_t own) { return at(own) == std::floor(at(own)); };
    // Chance gives no whole number among fractions, so far less of a gap betrays a −999.
    const bool is_marker =
        is_whole(rank - 1) && !is_whole(rank) && !is_whole(rank + 1) && !is_whole(rank + 2);
    if (!is_marker && ratio < 3) return false;
    const auto j = static_cast<double>(outer);
    return j * std::log(ratio) > ((is_marker ? 3 : 10) + 2 * std::log(j)) * tail_index(rank);
  }

  /// Returns whether the values from `first` up to the gap at `end` are stray, among so many
  /// `events`.
  [[nodiscard]] bool is_stray(std::size_t first, std::size_t end, double events) const {
    double count = 0;
    for (std::size_t rank = first; rank < end; ++rank) count += entry(rank).count;
    const bool is_few = count < few_events_of(events);
    // No population is a million times as far out as the rest, but uninitialised memory is.
    if (jump(end) > 1e6) return is_few || (end - first > 1 && 100 * count < events);
    const bool is_compact = end - first >= 3 && distance(first, end) < 1.5 * distance(end - 1, end);
    return is_few && !is_compact;
  }

 private:
  [[nodiscard]] const DistinctValue& entry(std::size_t rank) const {
    return values_[upper_ ? values_.size() - 1 - rank : rank];
  }
  [[nodiscard]] double at(std::size_t rank) const {
    return upper_ ? entry(rank).value : -entry(rank).value;
  }
  /// Returns the distance from the median of the values that have the rank `inner` or a higher one.
  [[nodiscard]] double distance(std::size_t rank, std::size_t inner) const {
    const std::size_t sum = inner + values_.size() - 1;
    return at(rank) - (at(sum / 2) / 2 + at((sum + 1) / 2) / 2) + scale_;
  }

  /// Returns Hill's estimate of γ from about a hundred events, starting at `rank`.
  [[nodiscard]] double tail_index(std::size_t rank) const {
    double sum = 0, count = 0;
    std::size_t next = rank;
    for (; count < 100 && next < rank + (values_.size() - rank) / 4; ++next) {
      sum += entry(next).count * std::log(distance(next, rank));
      count += entry(next).count;
    }
    return sum / count - std::log(distance(next, rank));
  }

  std::span<const DistinctValue> values_;
  bool upper_;
  double scale_;
};

}  // namespace

std::vector<DistinctValue> distinct_values(std::span<const double> values,
                                           std::span<const double> weights,
                                           std::span<const double> counts) {
  std::vector<DistinctValue> all;
  all.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double weight = weights.empty() ? 1 : std::abs(weights[i]);
    if (std::isfinite(values[i]) && weight != 0) {
      all.push_back({values[i], weight, counts.empty() ? 1 : counts[i]});
    }
  }
  std::ranges::sort(all, {}, &DistinctValue::value);
  std::size_t size = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (size > 0 && all[size - 1].value == all[i].value) {
      all[size - 1].weight += all[i].weight;
      all[size - 1].count += all[i].count;
    } else {
      all[size++] = all[i];
    }
  }
  all.resize(size);
  return all;
}

double count_events(std::span<const DistinctValue> values) {
  double events = 0;
  for (const auto& entry : values) events += entry.count;
  return events;
}

double few_events_of(double events) { return std::clamp(0.002 * events, 5.0, 20.0); }

bool stands_out(std::span<const DistinctValue> values, std::size_t index) {
  constexpr std::size_t reach = 16;
  if (values[index].count < 5) return false;
  // Two of the neighbours may be point masses too.
  std::size_t rivals = 0;
  for (std::size_t i = index - std::min(index, reach);
       i < std::min(index + reach + 1, values.size()); ++i) {
    rivals += i != index && 5 * values[i].count > values[index].count ? 1 : 0;
  }
  return rivals <= 2;
}

std::vector<Cluster> split_at_gaps(std::span<const DistinctValue> values, double scale) {
  const std::size_t size = values.size();
  const double events = count_events(values);
  std::vector<Cluster> clusters;
  Cluster bulk{0, size};
  for (const bool upper : {false, true}) {
    const Tail tail(values, upper, scale);
    std::size_t first = 0;
    for (std::size_t rank = 1; 2 * rank < size; ++rank) {
      if (!tail.has_gap(rank, rank - first)) continue;
      clusters.push_back({upper ? size - rank : first, upper ? size - first : rank,
                          tail.is_stray(first, rank, events)});
      first = rank;
    }
    (upper ? bulk.end : bulk.first) = upper ? size - first : first;
  }
  if (size > 0) clusters.push_back(bulk);
  std::ranges::sort(clusters, {}, &Cluster::first);
  return clusters;
}

}  // namespace unsmear
