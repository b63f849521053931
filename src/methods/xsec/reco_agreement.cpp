#include "unsmear/xsec/reco_agreement.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "unsmear/base/normal.hpp"
#include "unsmear/mapping/reco_profile.hpp"
#include "unsmear/stats/arrays.hpp"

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

/// Compares each condition, and puts the worst first. That is the one furthest off among those that
/// differ significantly, or else the one that comes nearest to that.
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

/// Returns the events that a classifier learns from (half 0), or those that judge it (half 1).
InputRows keyed_half(const InputRows& all, std::uint64_t half) {
  return InputRows::where(
      all, [&](std::size_t e) { return Random(all.keys[e]).keyed(3).below(2) == half; }, all.keys);
}

/// Returns the mean of log(ratio). Rows that share a key count as one event in its error.
Estimate mean_log(const DensityRatio& ratio, const InputRows& events) {
  auto logs = ratio(events.inputs);
  for (double& value : logs) value = std::log(value);
  const double total = sum_of(events.weights), mean = dot(logs, events.weights) / total;
  std::map<std::uint64_t, double> parts;
  for (std::size_t e = 0; e < logs.size(); ++e)
    parts[events.keys[e]] += events.weights[e] * (logs[e] - mean) / total;
  double variance = 0;
  for (const auto& part : parts) variance += part.second * part.second;
  return {mean, std::sqrt(variance)};
}

/// Estimates the mean of x², where the data are the prediction times 1 + x. The logarithm of a
/// perfect classifier's odds is then x, and its means over the two differ by the mean of x².
Estimate classified(const InputRows& data, const InputRows& predicted, const FitOptions& options) {
  const std::array high{keyed_half(data, 0), keyed_half(data, 1)},
      low{keyed_half(predicted, 0), keyed_half(predicted, 1)};
  for (const auto* half : {&high[0], &high[1], &low[0], &low[1]}) {
    if (!(sum_of(half->weights) > 0)) return {};
  }
  const DensityRatio ratio(high[0], low[0], options);
  const auto a = mean_log(ratio, high[1]), b = mean_log(ratio, low[1]);
  return {a.value - b.value, std::hypot(a.error, b.error)};
}

}  // namespace

InputRows InputRows::where(WeightedInputs all, const std::function<bool(std::size_t)>& is_taken,
                           std::span<const std::uint64_t> keys) {
  const std::size_t width = all.inputs.size() / all.weights.size();
  InputRows rows;
  for (std::size_t e = 0; e < all.weights.size(); ++e) {
    if (!is_taken(e)) continue;
    rows.add({all.inputs.subspan(e * width, width), all.weights.subspan(e, 1)},
             keys.empty() ? keys : keys.subspan(e, 1));
  }
  return rows;
}

void InputRows::add(WeightedInputs more, std::span<const std::uint64_t> more_keys, double factor) {
  inputs.insert(inputs.end(), more.inputs.begin(), more.inputs.end());
  for (std::size_t e = 0; e < more.weights.size(); ++e) {
    keys.push_back(more_keys.empty() ? keys.size() : more_keys[e]);
    weights.push_back(factor * more.weights[e]);
  }
}

std::vector<double> InputRows::gross_weights() const {
  std::unordered_map<std::uint64_t, double> sums;
  for (std::size_t e = 0; e < keys.size(); ++e) sums[keys[e]] += std::abs(weights[e]);
  std::vector<double> gross(keys.size());
  for (std::size_t e = 0; e < keys.size(); ++e) gross[e] = sums[keys[e]];
  return gross;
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

void compare_reco(const Coordinates& coordinates, const InputRows& data, const InputRows& before,
                  const InputRows& after, FitOptions options, Adaptation& into) {
  const auto profile = [width = coordinates.conditions.size()](const InputRows& own) {
    RecoProfile sums(width);
    const auto gross = own.gross_weights();
    for (std::size_t e = 0; e < own.weights.size(); ++e)
      sums.add({&own.inputs[e * width], width}, own.weights[e], gross[e]);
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
