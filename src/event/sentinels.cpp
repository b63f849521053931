#include "unsmear/event/sentinels.hpp"

#include <algorithm>
#include <cfloat>
#include <functional>

#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/event/distinct_values.hpp"

namespace unsmear {
namespace {

/// Returns the commonest few of the values that stand out or lie alone.
std::vector<DistinctValue> sentinel_values(std::span<const DistinctValue> all) {
  // A quantile map gives each value of a flag or a small count a knot of its own.
  constexpr std::size_t max_labels = 16, max_sentinels = 4;
  std::vector<DistinctValue> found;
  if (all.size() <= max_labels) return found;
  const double few = few_events_of(count_events(all));
  for (const auto& cluster : split_at_gaps(all)) {
    for (std::size_t i = cluster.first; i < cluster.end; ++i) {
      if (all[i].count >= few && (cluster.end == cluster.first + 1 || stands_out(all, i))) {
        found.push_back(all[i]);
      }
    }
  }
  std::ranges::stable_sort(found, std::greater(), &DistinctValue::count);
  found.resize(std::min(found.size(), max_sentinels));
  return found;
}

}  // namespace

std::vector<Sentinel> find_sentinels(const EventSchema& schema, std::span<const double> rows) {
  std::vector<Sentinel> sentinels;
  for (const auto place : schema.number_places()) {
    const std::size_t first = sentinels.size();
    for (const auto& entry : sentinel_values(distinct_values(real_values(schema, rows, place)))) {
      sentinels.push_back({place, entry.value});
    }
    const auto own = std::span(sentinels).subspan(first);
    if (own.empty()) continue;
    const double centre = median(real_values(schema, rows, place, own));
    for (auto& sentinel : own) sentinel.stand_in = std::isnan(centre) ? sentinel.value : centre;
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

std::vector<double> real_values(const EventSchema& schema, std::span<const double> rows,
                                std::size_t place, std::span<const Sentinel> sentinels) {
  std::vector<double> values(rows.size() / schema.width());
  for (std::size_t e = 0; e < values.size(); ++e) {
    const double value = rows[e * schema.width() + place];
    values[e] = sentinel_of(sentinels, place, value) != nullptr ? std::nan("") : value;
  }
  return values;
}

std::string sentinel_name(const EventSchema& schema, const Sentinel& sentinel) {
  return formatted("{} = {:g}", schema.name_at(sentinel.place), sentinel.value);
}

std::string sentinels_note(const EventSchema& schema, std::span<const Sentinel> sentinels) {
  std::vector<std::string> names;
  names.reserve(sentinels.size());
  for (const auto& sentinel : sentinels) names.push_back(sentinel_name(schema, sentinel));
  return "these exact values are common, and each is learned as a case of its own: " + join(names);
}

void store_sentinels(std::span<const Sentinel> sentinels, Json& parent) {
  for (const auto& [place, value, stand_in] : sentinels) {
    parent["sentinels"].push_back({{"place", place}, {"value", value}, {"stand_in", stand_in}});
  }
}

std::vector<Sentinel> restore_sentinels(const Setting& parent, const EventSchema& schema) {
  std::vector<Sentinel> sentinels;
  if (const auto list = parent.find("sentinels")) {
    for (const auto& entry : list->list()) {
      sentinels.push_back({entry["place"].count(0, schema.width()),
                           entry["value"].number(-DBL_MAX, DBL_MAX),
                           entry["stand_in"].number(-DBL_MAX, DBL_MAX)});
      require_sound(sentinels.back().place < schema.width(), entry.path());
    }
  }
  return sentinels;
}

}  // namespace unsmear
