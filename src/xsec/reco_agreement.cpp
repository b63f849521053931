#include "unsmear/xsec/reco_agreement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/base/normal.hpp"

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

}  // namespace

RecoProfile profile_of(std::span<const float> conditions, std::span<const double> weights) {
  const std::size_t width = conditions.size() / weights.size();
  RecoProfile profile(width);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    profile.add(conditions.subspan(e * width, width), weights[e]);
  }
  return profile;
}

std::vector<RecoAgreement> compare_reco(const Coordinates& coordinates, const RecoProfile& data,
                                        const RecoProfile& before, const RecoProfile& after) {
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

}  // namespace unsmear
