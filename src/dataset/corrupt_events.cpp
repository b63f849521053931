#include "unsmear/dataset/corrupt_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/quantile.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/event/distinct_values.hpp"
#include "unsmear/event/repeated_events.hpp"
#include "unsmear/mapping/phase_space.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {
namespace {

/// Returns the ranges of the stray values. One at an end takes in all that lies beyond it.
std::vector<Interval> stray_ranges(std::span<const DistinctValue> all, double scale) {
  std::vector<Interval> ranges;
  for (const auto& [first, end, is_stray] : split_at_gaps(all, scale)) {
    if (!is_stray) continue;
    ranges.push_back({first == 0 ? whole_line[0] : all[first].value,
                      end == all.size() ? whole_line[1] : all[end - 1].value});
  }
  return ranges;
}

/// Returns the range of clearly spacelike values of 1 − E/p, which rounding cannot explain. It is
/// empty where such values are common in the file.
std::vector<Interval> spacelike_ranges(std::span<const double> values) {
  constexpr double clearly = 0.1;
  const auto count = std::ranges::count_if(values, [](double value) { return value >= clearly; });
  if (count > 2 + std::ssize(values) / 500) return {};
  return {{clearly, whole_line[1]}};
}

}  // namespace

double CorruptEvents::Test::value(const Dataset& sample, std::size_t event) const {
  constexpr double huge = 1e300;  // The square of a corrupt value may have overflowed.
  const double own =
      quantity.value(reads_sampled ? sample.sampled()[event] : sample.given()[event]) -
      (measured_by ? sample.given()[event][*measured_by] : 0);
  return std::isnan(own) ? huge : std::clamp(own, -huge, huge);
}

void CorruptEvents::add_tests(const EventSchema& schema, const std::string& table,
                              bool reads_sampled) {
  using enum Quantity::Kind;
  const auto add = [&](Quantity quantity, double energy_share = 0) {
    tests_.push_back({std::move(quantity), reads_sampled, std::nullopt, energy_share});
  };
  for (const auto place : schema.number_places()) {
    add({table + "." + schema.name_at(place), number, {place}});
  }
  Indices particles;
  for (const auto& slot : schema.slots()) {
    if (!slot.has_particles()) continue;
    const Indices offsets = slot.places();
    const auto name = table + "." + slot.name;
    add({formatted("energy({})", name), energy, offsets}, 0.1);
    add({formatted("pt({})", name), scalar_pt, offsets}, 0.1);
    // A rare flavour's mass is stray too, but it is small beside the energy.
    if (slot.size == 1) add({formatted("mass({})", name), mass, offsets}, 1);
    add({formatted("1 - E/p of {}", name), spacelike, offsets});
    particles.insert(particles.end(), offsets.begin(), offsets.end());
  }
  if (particles.size() > 1) add({formatted("the total pT of [{}]", table), pt, particles}, 0.02);
}

CorruptEvents::CorruptEvents(const Analysis& analysis, const Dataset& sample) {
  const EventSchema &sampled = sample.sampled().schema, &given = sample.given().schema;
  const std::string &sampled_name = spelling(analysis.sampled_level()),
                    &given_name = spelling(analysis.given_level());
  add_tests(sampled, sampled_name, true);
  add_tests(given, given_name, false);
  for (const auto& step : phase_space_limits(analysis, sampled, given).all<maps::Number>()) {
    if (step.measured_by.empty()) continue;
    const auto name = formatted("{}.{} - {}.{}", sampled_name, sampled.name_at(step.node),
                                given_name, given.name_at(step.measured_by[0]));
    tests_.push_back({{name, Quantity::Kind::number, {step.node}}, true, step.measured_by[0]});
  }

  const auto shares = event_shares(first_copies(sampled, sample.sampled().values));
  for (auto& test : tests_) {
    std::vector<double> values(sample.size());
    for (std::size_t e = 0; e < values.size(); ++e) values[e] = test.value(sample, e);
    if (test.quantity.kind == Quantity::Kind::spacelike) {
      test.corrupt = spacelike_ranges(values);
      continue;
    }
    double scale = 0;
    if (test.energy_share > 0) {
      const Quantity energy{"", Quantity::Kind::energy, test.quantity.offsets};
      const auto& table = test.reads_sampled ? sample.sampled() : sample.given();
      scale =
          test.energy_share * std::max(median(energy.values(table.values, table.width())), 10.0);
    }
    const bool repeats = test.reads_sampled && !test.measured_by;
    test.corrupt = stray_ranges(
        distinct_values(values, {}, repeats ? std::span(shares) : std::span<const double>()),
        scale);
  }
  std::erase_if(tests_, [](const Test& test) { return test.corrupt.empty(); });
}

bool CorruptEvents::sets_aside(const Dataset& sample, std::size_t event) {
  for (auto& test : tests_) {
    const double value = test.value(sample, event);
    const auto holds = [&](const Interval& own) { return value >= own[0] && value <= own[1]; };
    if (std::ranges::none_of(test.corrupt, holds)) continue;
    if (test.removed++ == 0) test.example = value;
    return true;
  }
  return false;
}

void CorruptEvents::remove_from(Dataset& sample) {
  Indices kept;
  for (std::size_t e = 0; e < sample.size(); ++e) {
    if (!sets_aside(sample, e)) kept.push_back(e);
  }
  if (kept.size() < sample.size()) sample = sample.take(kept);
}

std::optional<std::string> CorruptEvents::note() const {
  std::vector<std::string> parts;
  std::size_t removed = 0;
  for (const auto& test : tests_) {
    if (test.removed == 0) continue;
    removed += test.removed;
    parts.push_back(formatted("{} with {} {} {:.6g}", test.removed, test.quantity.name,
                              test.removed == 1 ? "=" : "such as", test.example));
  }
  if (removed == 0) return std::nullopt;
  return formatted("set aside {} event{} as corrupt, for values far from all others: {}", removed,
                   removed == 1 ? "" : "s", join(parts, "; "));
}

}  // namespace unsmear
