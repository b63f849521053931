#include "unsmear/events/sentinels.hpp"

#include <algorithm>
#include <functional>

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/distinct_values.hpp"

namespace unsmear {
namespace {

/// The commonest few of the values that stand out or lie alone.
std::vector<DistinctValue> sentinel_values(std::span<const DistinctValue> all) {
  // A quantile map gives each value of a flag or a small count a knot of its own.
  constexpr std::size_t most_labels = 16, most_sentinels = 4;
  std::vector<DistinctValue> found;
  if (all.size() <= most_labels) return found;
  const double few = few_events_of(count_events(all));
  for (const auto& cluster : split_at_gaps(all)) {
    for (std::size_t i = cluster.first; i < cluster.end; ++i) {
      if (all[i].count >= few && (cluster.end == cluster.first + 1 || stands_out(all, i))) {
        found.push_back(all[i]);
      }
    }
  }
  std::ranges::stable_sort(found, std::greater(), &DistinctValue::count);
  found.resize(std::min(found.size(), most_sentinels));
  return found;
}

}  // namespace

std::vector<Sentinel> find_sentinels(const Side& side, std::span<const double> rows) {
  std::vector<Sentinel> sentinels;
  for (const auto place : side.number_places()) {
    const std::size_t first = sentinels.size();
    for (const auto& entry : sentinel_values(distinct_values(real_values(side, rows, place)))) {
      sentinels.push_back({place, entry.value});
    }
    const auto own = std::span(sentinels).subspan(first);
    if (own.empty()) continue;
    const double median = finite_quantile(real_values(side, rows, place, own), 0.5);
    for (auto& sentinel : own) sentinel.stand_in = std::isnan(median) ? sentinel.value : median;
  }
  return sentinels;
}

const Sentinel* sentinel_of(std::span<const Sentinel> sentinels, std::size_t place, double value) {
  const auto found = std::ranges::find_if(
      sentinels, [&](const Sentinel& own) { return own.place == place && own.matches(value); });
  return found != sentinels.end() ? &*found : nullptr;
}

double with_stand_in(std::span<const Sentinel> sentinels, std::size_t place, double value) {
  const auto* sentinel = sentinel_of(sentinels, place, value);
  return sentinel != nullptr ? sentinel->stand_in : value;
}

std::vector<double> real_values(const Side& side, std::span<const double> rows, std::size_t place,
                                std::span<const Sentinel> sentinels) {
  std::vector<double> values(rows.size() / side.width());
  for (std::size_t e = 0; e < values.size(); ++e) {
    const double value = rows[e * side.width() + place];
    values[e] = sentinel_of(sentinels, place, value) != nullptr ? std::nan("") : value;
  }
  return values;
}

std::string sentinel_name(const Side& side, const Sentinel& sentinel) {
  return formatted("{} = {:g}", side.name_at(sentinel.place), sentinel.value);
}

std::string sentinels_note(const Side& side, std::span<const Sentinel> sentinels) {
  std::vector<std::string> names;
  names.reserve(sentinels.size());
  for (const auto& sentinel : sentinels) names.push_back(sentinel_name(side, sentinel));
  return "these exact values are common, and each is learned as a case of its own: " + join(names);
}

}  // namespace unsmear
