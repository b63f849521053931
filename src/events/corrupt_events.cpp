#include "unsmear/events/corrupt_events.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/events/distinct_values.hpp"
#include "unsmear/events/process.hpp"
#include "unsmear/events/repeated_events.hpp"
#include "unsmear/spec/card_sides.hpp"

namespace unsmear {
namespace {

/// The ranges of the stray values. One at an end takes in all that lies beyond it.
std::vector<Interval> stray_ranges(std::span<const DistinctValue> all, double scale) {
  std::vector<Interval> ranges;
  for (const auto& [first, end, is_stray] : split_at_gaps(all, scale)) {
    if (!is_stray) continue;
    ranges.push_back({first == 0 ? whole_line[0] : all[first].value,
                      end == all.size() ? whole_line[1] : all[end - 1].value});
  }
  return ranges;
}

/// Even two significant digits leave less than this. Where it is common, it is the file's way.
std::vector<Interval> spacelike_ranges(std::span<const double> values) {
  constexpr double clearly = 0.1;
  const auto count = std::ranges::count_if(values, [](double value) { return value >= clearly; });
  if (count > 2 + std::ssize(values) / 500) return {};
  return {{clearly, whole_line[1]}};
}

}  // namespace

double CorruptEvents::Test::value(const PairedSample& sample, std::size_t event) const {
  constexpr double huge = 1e300;  // The square of a corrupt value may have overflowed.
  const double own = quantity.value(reads_truth ? sample.truth(event) : sample.reco(event)) -
                     (measured_by ? sample.reco(event)[*measured_by] : 0);
  return std::isnan(own) ? huge : std::clamp(own, -huge, huge);
}

void CorruptEvents::add_tests(const Side& side, const std::string& table, bool reads_truth) {
  using enum Quantity::Kind;
  const auto add = [&](Quantity quantity, double energy_share = 0) {
    tests_.push_back({std::move(quantity), reads_truth, std::nullopt, energy_share});
  };
  for (const auto place : side.number_places()) {
    add({table + "." + side.name_at(place), number, {place}});
  }
  Indices particles;
  for (const auto& slot : side.slots()) {
    if (!slot.has_particles()) continue;
    Indices offsets;
    for (std::size_t i = 0; i < slot.size; ++i) offsets.push_back(slot.offset + 4 * i);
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

CorruptEvents::CorruptEvents(const Analysis& analysis, const PairedSample& sample) {
  const Side &truth = sample.truth_side, &reco = sample.reco_side;
  const std::string sampled = sampled_table(analysis.task), given = given_table(analysis.task);
  add_tests(truth, sampled, true);
  add_tests(reco, given, false);
  for (const auto& step : chart_of_limits(analysis, truth, reco).steps) {
    if (step.measured_by.empty()) continue;
    const auto name = formatted("{}.{} - {}.{}", sampled, truth.name_at(step.node), given,
                                reco.name_at(step.measured_by[0]));
    tests_.push_back({{name, Quantity::Kind::number, {step.node}}, true, step.measured_by[0]});
  }

  const auto shares = event_shares(first_copies(truth, sample.truth_rows));
  for (auto& test : tests_) {
    std::vector<double> values(sample.events());
    for (std::size_t e = 0; e < values.size(); ++e) values[e] = test.value(sample, e);
    if (test.quantity.kind == Quantity::Kind::spacelike) {
      test.corrupt = spacelike_ranges(values);
      continue;
    }
    double scale = 0;
    if (test.energy_share > 0) {
      const Quantity energy{"", Quantity::Kind::energy, test.quantity.offsets};
      const auto energies = test.reads_truth ? energy.values(sample.truth_rows, truth.width())
                                             : energy.values(sample.reco_rows, reco.width());
      scale = test.energy_share * std::max(finite_quantile(energies, 0.5), 10.0);
    }
    const bool repeats = test.reads_truth && !test.measured_by;
    test.corrupt = stray_ranges(
        distinct_values(values, {}, repeats ? std::span(shares) : std::span<const double>()),
        scale);
  }
  std::erase_if(tests_, [](const Test& test) { return test.corrupt.empty(); });
}

bool CorruptEvents::sets_aside(const PairedSample& sample, std::size_t event) {
  for (auto& test : tests_) {
    const double value = test.value(sample, event);
    const auto holds = [&](const Interval& own) { return value >= own[0] && value <= own[1]; };
    if (std::ranges::none_of(test.corrupt, holds)) continue;
    if (test.removed++ == 0) test.example = value;
    return true;
  }
  return false;
}

void CorruptEvents::remove_from(PairedSample& sample) {
  const std::size_t truth_width = sample.truth_side.width(), reco_width = sample.reco_side.width();
  std::size_t kept = 0;
  for (std::size_t e = 0; e < sample.events(); ++e) {
    if (sets_aside(sample, e)) continue;
    if (kept < e) {
      std::copy_n(sample.truth(e), truth_width, &sample.truth_rows[kept * truth_width]);
      std::copy_n(sample.reco(e), reco_width, &sample.reco_rows[kept * reco_width]);
      sample.weights[kept] = sample.weights[e];
    }
    ++kept;
  }
  sample.truth_rows.resize(kept * truth_width);
  sample.reco_rows.resize(kept * reco_width);
  sample.weights.resize(kept);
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
