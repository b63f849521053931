#include "unsmear/tag/checks/efficiency_variation.hpp"

#include <cmath>

namespace unsmear {

EfficiencyVariation::EfficiencyVariation(std::span<const PassCount> bins)
    : bins_(bins.begin(), bins.end()) {
  fit_level(bins);
  for (std::size_t first = 0, last = 0; last < bins.size(); ++last) {
    if (expected(first, last) < min_expected) continue;
    regions_.push_back({first, last});
    first = last + 1;
  }
  // The rest joins the last region. With large or negative weights it may need several.
  while (!regions_.empty() && expected(regions_.back().first, bins.size() - 1) < min_expected) {
    regions_.pop_back();
  }
  if (regions_.size() < 2) {
    regions_.clear();
    return;
  }
  regions_.back().last = bins.size() - 1;
  std::vector<PassCount> counts;
  counts.reserve(regions_.size());
  for (const auto& region : regions_) counts.push_back(joined(region.first, region.last));
  fit_level(counts);
  for (auto& region : regions_) region.deviation = deviation(region.first, region.last);
}

// The mean is weighted by inverse variances. That of the summed weights would share the noise of
// the few heaviest events among all bins.
void EfficiencyVariation::fit_level(std::span<const PassCount> counts) {
  double events = 0, passing = 0;
  for (const auto& count : counts) {
    events += count.events();
    passing += count.events() * count.efficiency();
  }
  mean_ = passing > 0 && passing < events ? passing / events : 0;
  if (mean_ == 0) return;
  double observed = 0;
  for (const auto& count : counts) {
    if (count.events() == 0) continue;
    observed +=
        count.events() * count.variance_about(mean_) / (count.squares[0] + count.squares[1]);
  }
  variance_factor_ = observed / (events * mean_ * (1 - mean_));
}

PassCount EfficiencyVariation::joined(std::size_t first, std::size_t last) const {
  PassCount sum;
  for (std::size_t bin = first; bin <= last; ++bin) sum += bins_[bin];
  return sum;
}

double EfficiencyVariation::expected(std::size_t first, std::size_t last) const {
  return joined(first, last).events() * mean_ * (1 - mean_) / variance_factor_;
}

Estimate EfficiencyVariation::deviation(std::size_t first, std::size_t last) const {
  return {joined(first, last).efficiency() / mean_ - 1,
          (1 - mean_) / std::sqrt(expected(first, last))};
}

double EfficiencyVariation::chi2() const {
  double sum = 0;
  for (const auto& region : regions_) {
    sum += std::pow(region.deviation.value / region.deviation.error, 2);
  }
  return sum;
}

double EfficiencyVariation::information() const {
  double sum = 0;
  for (const auto& region : regions_) sum += std::pow(region.deviation.error, -2);
  return sum;
}

}  // namespace unsmear
