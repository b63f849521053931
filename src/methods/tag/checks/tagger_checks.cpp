#include "unsmear/tag/checks/tagger_checks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "unsmear/base/format.hpp"
#include "unsmear/base/printable.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

/// A bump in a ninth of the background has the root mean square of a variation a third its size.
constexpr double local_factor = 3;

/// Returns text such as "from 70 to 90". The outer bins have no end.
std::string range_text(const ProtectedSpectrum& spectrum, std::size_t first, std::size_t last) {
  const auto& edges = spectrum.edges;
  if (edges.empty()) {
    return first == last ? formatted("in cell {}", first + 1)
                         : formatted("in cells {} to {}", first + 1, last + 1);
  }
  if (first == 0) return formatted("below {:.4g}", edges[last + 1]);
  if (last + 2 == edges.size()) return formatted("above {:.4g}", edges[first]);
  return formatted("from {:.4g} to {:.4g}", edges[first], edges[last + 1]);
}

std::string efficiency_text(const std::string& where, Estimate deviation) {
  return formatted("{}, the background's efficiency is {:.2f} ± {:.2f} times its mean", where,
                   1 + deviation.value, deviation.error);
}

/// Marks a check that has `found` effective events on one side of the cut, of the `needed` ones.
void mark_impossible(Check& check, double found, double needed) {
  check.is_possible = false;
  check.finding =
      formatted("only {:.0f} effective background events are on one side of the cut", found);
  const double events = std::max(check.events * needed / std::max(found, 1.0), 10.0);
  const double second_digit = std::pow(10, std::floor(std::log10(events)) - 1);
  check.events_needed = std::ceil(events / second_digit) * second_digit;
}

/// `check` has the subject, the events and the tolerance.
Check overall_check(Check check, const EfficiencyVariation& variation, std::size_t bins) {
  check.kind = "sculpting";
  check.must_exclude = local_factor * check.tolerance;
  if (variation.regions().empty()) {
    // In 25 bins, a flat efficiency surely excludes a variation that would add this much to χ².
    constexpr double noncentrality = 45;
    mark_impossible(check, variation.expected(0, bins - 1),
                    noncentrality * std::pow((1 - variation.mean()) / *check.must_exclude, 2));
    return check;
  }
  const auto freedom = static_cast<int>(variation.regions().size()) - 1;
  check.set_chi2(variation.chi2(), freedom, std::sqrt(freedom / variation.information()));
  const auto amount = variation.chi2() > freedom
                          ? formatted("by {} of its mean", check.amount(check.deviation.value))
                          : "no more than by chance";
  check.finding = formatted("the background's efficiency varies {} ({})", amount, check.finding);
  return check;
}

Check worst_bin_check(Check check, const EfficiencyVariation& variation,
                      const ProtectedSpectrum& spectrum) {
  check.kind = "worst bin";
  check.tolerance *= local_factor;
  // Bins in a tail never have the events to exclude much. It is here to find a narrow bump.
  check.must_exclude = INFINITY;
  check.is_required = false;
  std::vector<Estimate> deviations;
  for (const auto& region : variation.regions()) deviations.push_back(region.deviation);
  const auto& worst = variation.regions()[check.set_bins(deviations)];
  check.finding = efficiency_text(range_text(spectrum, worst.first, worst.last), worst.deviation);
  return check;
}

/// Returns the first and the last bin of the signal's central 68%, or none unless the signal is a
/// peak, with less than half of the background under it.
std::optional<std::pair<std::size_t, std::size_t>> peak_bins(const ProtectedSpectrum& spectrum) {
  if (spectrum.edges.empty()) return std::nullopt;
  const auto bin_at = [&](double share) {
    std::size_t bin = 0;
    for (double rest = share * sum_of(spectrum.signal); bin + 1 < spectrum.signal.size(); ++bin) {
      rest -= spectrum.signal[bin];
      if (rest < 0) break;
    }
    return bin;
  };
  const std::size_t first = bin_at(0.16), last = bin_at(0.84);
  const double under = sum_of(std::span(spectrum.background).subspan(first, last + 1 - first));
  if (2 * under > sum_of(spectrum.background)) return std::nullopt;
  return std::pair(first, last);
}

Check peak_check(Check check, const EfficiencyVariation& variation,
                 const ProtectedSpectrum& spectrum, std::size_t first, std::size_t last) {
  check.kind = "fake peak";
  check.tolerance *= local_factor;
  if (const double found = variation.expected(first, last);
      found < EfficiencyVariation::min_expected) {
    // A flat efficiency surely excludes twice the tolerance once the error is half of it.
    mark_impossible(check, found,
                    std::max(std::pow(2 * (1 - variation.mean()) / check.tolerance, 2),
                             2 * EfficiencyVariation::min_expected));
    check.finding = "under the signal, " + check.finding;
    return check;
  }
  check.deviation = variation.deviation(first, last);
  check.finding =
      efficiency_text("under the signal, " + range_text(spectrum, first, last), check.deviation);
  return check;
}

}  // namespace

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

double variation_at(double jsd, double efficiency) {
  return (1 - efficiency) * std::sqrt(8 * std::numbers::ln2 * jsd);
}

std::vector<Check> cut_checks(const CutResult& cut, std::span<const ProtectedSpectrum> spectra,
                              std::optional<double> jsd, const std::string& where) {
  constexpr std::size_t longest_name = 36;
  std::vector<Check> checks;
  for (std::size_t s = 0; s < spectra.size(); ++s) {
    const auto& counts = cut.sculpting[s].counts;
    const EfficiencyVariation variation(counts);
    PassCount all;
    for (const auto& count : counts) all += count;
    const Check common{
        .subject = printable(spectra[s].name, longest_name) + " " + where,
        .advice = "the quantile method gets flatter with more background, and at looser cuts",
        .unit = "%",
        .tolerance = variation_at(jsd.value_or(default_jsd_tolerance), variation.mean()),
        .reason = jsd ? "the card's tagger.jsd"
                      : "a simulation seldom predicts the background's shape in data any better",
        .events = all.events()};
    // A close-up's outer bins hold nearly all events, which would dilute a mean over the bins.
    if (!spectra[s].is_close_up) checks.push_back(overall_check(common, variation, counts.size()));
    if (!variation.regions().empty()) {
      checks.push_back(worst_bin_check(common, variation, spectra[s]));
    }
    if (const auto peak = peak_bins(spectra[s])) {
      checks.push_back(peak_check(common, variation, spectra[s], peak->first, peak->second));
    }
  }
  return checks;
}

}  // namespace unsmear
