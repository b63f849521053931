#include "unsmear/measure/attribute_bins.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/json.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/binning.hpp"

namespace unsmear {
namespace {

AttributeBins bins_for(std::vector<double> values) {
  std::ranges::sort(values);
  const EmpiricalDistribution distribution(values, all_rows(std::vector(values.size(), 1.0)));
  const auto& distinct = distribution.values();
  AttributeBins bins{.range = {values.front(), values.back()},
                     .is_discrete = distinct.size() <= AttributeBins::max_bins};
  if (!bins.is_discrete) bins.edges = equal_population_cuts(distribution, AttributeBins::max_bins);
  for (std::size_t i = 1; bins.is_discrete && i < distinct.size(); ++i)
    bins.edges.push_back(std::midpoint(distinct[i - 1], distinct[i]));
  for (auto first = values.begin(); first != values.end();) {
    const auto end = std::partition_point(
        first, values.end(), [&](double own) { return bins.of(own) == bins.of(*first); });
    bins.values.push_back(first[(end - first) / 2]);
    first = end;
  }
  return bins;
}

std::vector<double> numbers_in(const Setting& json) {
  std::vector<double> all;
  for (const auto& entry : json.list()) all.push_back(entry.number());
  return all;
}

}  // namespace

std::uint8_t AttributeBins::of(double value) const {
  return static_cast<std::uint8_t>(std::ranges::upper_bound(edges, value) - edges.begin());
}

bool AttributeBins::knows(double value) const {
  if (is_discrete) return static_cast<float>(value) == static_cast<float>(values[of(value)]);
  const double width = range[1] - range[0];
  return value > range[0] - width && value < range[1] + width;
}

Json AttributeBins::store() const {
  return {{"edges", edges}, {"values", values}, {"range", range}, {"discrete", is_discrete}};
}

AttributeBins AttributeBins::restore(const Setting& json) {
  const auto range = numbers_in(json["range"]);
  require_sound(range.size() == 2, json.path());
  AttributeBins bins{numbers_in(json["edges"]),
                     numbers_in(json["values"]),
                     {range[0], range[1]},
                     json["discrete"].flag()};
  require_sound(bins.values.size() == bins.edges.size() + 1 && bins.values.size() <= max_bins &&
                    std::ranges::is_sorted(bins.edges),
                json.path());
  return bins;
}

std::vector<AttributeBins> bin_attributes(const Slot& slot, const EventTable& events) {
  std::vector<AttributeBins> all;
  for (std::size_t a = 0; a < slot.attributes.size(); ++a) {
    std::vector<double> values;
    for (std::size_t e = 0; e < events.size(); ++e) {
      for (std::size_t i = 0; i < slot.size && !slot.particle(events[e], i).is_absent(); ++i)
        values.push_back(events[e][slot.attribute_place(i, a)]);
    }
    if (values.empty()) throw InputError("reco.{} is empty in every selected event", slot.name);
    all.push_back(bins_for(std::move(values)));
  }
  return all;
}

}  // namespace unsmear
