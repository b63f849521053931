#include "unsmear/xsec/reco_agreement.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "unsmear/base/normal.hpp"
#include "unsmear/events/reco_profile.hpp"
#include "unsmear/learn/density_ratio.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/reco_grids.hpp"

namespace unsmear {
namespace {

std::vector<Estimate> ratios(const RecoProfile& data, const RecoProfile& predicted,
                             std::size_t condition) {
  const std::size_t first = condition * RecoProfile::bins;
  const auto total = [&](const RecoProfile& own) {
    return std::reduce(&own.sums[first], &own.sums[first] + RecoProfile::bins);
  };
  const double scale = total(predicted) / total(data);
  std::vector<Estimate> all(RecoProfile::bins);
  for (std::size_t i = first; i < first + RecoProfile::bins; ++i) {
    if (!(predicted.sums[i] > 0)) continue;
    const double ratio = scale * data.sums[i] / predicted.sums[i];
    all[i - first] = {
        ratio, std::sqrt(scale * scale * data.squares[i] + ratio * ratio * predicted.squares[i]) /
                   predicted.sums[i]};
  }
  return all;
}

/// The worst is the one that is furthest off among those that differ significantly, or else the one
/// that comes nearest to that.
std::vector<RecoAgreement> compare_conditions(const Coordinates& coordinates,
                                              const RecoProfile& data, const RecoProfile& before,
                                              const RecoProfile& after) {
  std::vector<RecoAgreement> all;
  const auto& conditions = coordinates.conditions;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i].feature.depends_on_precision()) continue;
    const auto [significance, distance] = after.difference(data, i);
    all.push_back({conditions[i].feature.name, ratios(data, before, i), ratios(data, after, i),
                   static_cast<double>(conditions.size()) * normal_cdf(-significance), distance});
  }
  std::ranges::stable_sort(all, std::greater(), [](const RecoAgreement& own) {
    constexpr double significant = 1e-4;
    return own.p_value < significant ? own.distance : -own.p_value;
  });
  for (auto& own : all) own.p_value = std::min(own.p_value, 1.0);
  return all;
}

/// The events that a classifier learns from, and those that judge it.
std::array<ConditionRows, 2> halves_of(const ConditionRows& all) {
  const std::size_t width = all.conditions.size() / all.weights.size();
  std::array<ConditionRows, 2> halves;
  for (std::size_t e = 0; e < all.weights.size(); ++e) {
    halves[Random(all.keys[e]).keyed(3).below(2)].add({&all.conditions[e * width], width},
                                                      {&all.weights[e], 1}, {&all.keys[e], 1});
  }
  return halves;
}

/// Rows that share a key count as one event in the error.
Estimate mean_log(const DensityRatio& ratio, const ConditionRows& events) {
  auto logs = ratio(events.conditions);
  for (double& value : logs) value = std::log(value);
  const double total = sum_of(events.weights), mean = dot(logs, events.weights) / total;
  std::map<std::uint64_t, double> parts;
  for (std::size_t e = 0; e < logs.size(); ++e)
    parts[events.keys[e]] += events.weights[e] * (logs[e] - mean) / total;
  double variance = 0;
  for (const auto& part : parts) variance += part.second * part.second;
  return {mean, std::sqrt(variance)};
}

/// Where the data are the prediction times 1 + x, the logarithm of a perfect classifier's odds is
/// x, and its means over the two differ by the mean of x².
Estimate classified(const ConditionRows& data, const ConditionRows& predicted,
                    const FitOptions& options) {
  const auto high = halves_of(data), low = halves_of(predicted);
  for (const auto* half : {&high[0], &high[1], &low[0], &low[1]}) {
    if (!(sum_of(half->weights) > 0)) return {};
  }
  const DensityRatio ratio({high[0].conditions, high[0].weights},
                           {low[0].conditions, low[0].weights}, options);
  const auto a = mean_log(ratio, high[1]), b = mean_log(ratio, low[1]);
  return {a.value - b.value, std::hypot(a.error, b.error)};
}

}  // namespace

void ConditionRows::add(std::span<const float> more, std::span<const double> more_weights,
                        std::span<const std::uint64_t> more_keys, double factor) {
  conditions.insert(conditions.end(), more.begin(), more.end());
  for (std::size_t e = 0; e < more_weights.size(); ++e) {
    keys.push_back(more_keys.empty() ? keys.size() : more_keys[e]);
    weights.push_back(factor * more_weights[e]);
  }
}

Adaptation adaptation_of(const WeightFit& fit, const Misfit& misfit) {
  const auto& summary = fit.summary();
  Adaptation adaptation{.convergence = {{}, summary.sums, summary.is_converged},
                        .degrees = misfit.degrees,
                        .compared_events = misfit.events};
  auto& steps = adaptation.convergence.steps;
  for (const double chi2 : summary.chi2)
    steps.push_back({steps.empty() ? "the rate and the poles" : "all terms", chi2});
  steps.push_back({"all terms", misfit.chi2});
  for (const auto& [group, significance] : fit.changes()) {
    if (std::ranges::count(adaptation.changes, group->name,
                           [](const auto& own) { return own.first; }) == 0)
      adaptation.changes.emplace_back(group->name, significance);
  }
  return adaptation;
}

void compare_reco(const Coordinates& coordinates, const ConditionRows& data,
                  const ConditionRows& before, const ConditionRows& after, FitOptions options,
                  Adaptation& into) {
  const auto profile = [width = coordinates.conditions.size()](const ConditionRows& own) {
    RecoProfile sums(width);
    for (std::size_t e = 0; e < own.weights.size(); ++e)
      sums.add({&own.conditions[e * width], width}, own.weights[e]);
    return sums;
  };
  into.reco = compare_conditions(coordinates, profile(data), profile(before), profile(after));
  std::vector<std::string> names;
  names.reserve(coordinates.conditions.size());
  for (const auto& own : coordinates.conditions)
    names.push_back(own.feature.depends_on_precision() ? "" : own.feature.name);
  into.grid = worst_grid(data, after, names);
  options.stage = "comparing data and simulation";
  into.classified = classified(data, after, options);
}

}  // namespace unsmear
