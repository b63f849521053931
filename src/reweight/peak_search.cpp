#include "unsmear/reweight/peak_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>

#include "unsmear/base/quantile.hpp"
#include "unsmear/reweight/event_sums.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/matrix.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_excesses = 8, window_bins = 24, centres_tried = 100;
/// At least these shares of the events lie over four widths from a narrow peak: on each side, and
/// in all.
constexpr double min_on_side = 0.005, min_outside = 0.12;
/// A background that is fitted near 0 would leave the height without a bound.
constexpr double highest_excess = 100;
/// An excess that is not resolved starts with this share of the width that is seen.
constexpr double min_true_share = 0.4;
/// At the window's ends, a ratio is typically bent by this share of itself.
constexpr double typical_bend = 0.05;

/// Counts the events in any range.
class RangeCounts {
 public:
  struct Count {
    double weight = 0, variance = 0;
  };

  RangeCounts(std::span<const double> values, std::span<const double> weights,
              double variance_factor = 1) {
    std::vector<std::pair<double, double>> events;
    for (std::size_t e = 0; e < values.size(); ++e) {
      if (std::isfinite(values[e])) events.emplace_back(values[e], weights[e]);
    }
    std::ranges::sort(events);
    for (const auto& [value, weight] : events) {
      values_.push_back(value);
      sums_.push_back({sums_.back().weight + weight,
                       sums_.back().variance + variance_factor * weight * weight});
    }
  }

  /// Returns the finite values in rising order.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// Returns the number of the events below this value.
  [[nodiscard]] std::size_t rank(double value) const {
    return std::ranges::lower_bound(values_, value) - values_.begin();
  }
  [[nodiscard]] Count between(std::size_t first, std::size_t end) const {
    return {sums_[end].weight - sums_[first].weight, sums_[end].variance - sums_[first].variance};
  }

 private:
  std::vector<double> values_;
  std::vector<Count> sums_{Count{}};
};

/// What peaks are looked for in: a sample's counts, or their ratio to those of another.
struct Spectrum {
  const RangeCounts& counts;
  const RangeCounts* expected;
  double min_merit, min_height;
  /// Whether nothing is known beyond the last events. A whole spectrum is known to be empty there.
  bool may_be_cut = true;
};

struct FittedPeak {
  Peak peak;
  double chi2 = INFINITY, significance = 0;

  /// Returns the squared significance, less what the fit leaves unexplained, as it does at an edge.
  [[nodiscard]] double merit() const {
    return significance * significance - 4 * std::max(chi2 - 1.5 * window_bins, 0.0);
  }
};

/// A histogram within the reach of a peak.
class PeakWindow {
 public:
  PeakWindow(const Spectrum& spectrum, const Peak& around)
      : low_(around.centre - Peak::reach * around.width),
        step_(2 * Peak::reach * around.width / window_bins),
        min_height_(spectrum.min_height),
        may_be_cut_(spectrum.may_be_cut),
        bins_(histogram(spectrum.counts)) {
    if (spectrum.expected == nullptr) return;
    const auto expected = histogram(*spectrum.expected);
    const auto total = [](const Histogram& bins) {
      return std::transform_reduce(bins.begin(), bins.end(), 0.0, std::plus(),
                                   [](const auto& bin) { return bin.weight; });
    };
    const double bend = typical_bend * total(bins_) / total(expected) / (Peak::reach * Peak::reach);
    if (bend > 0) stiffness_ = 1 / (bend * bend);
    for (std::size_t i = 0; i < window_bins; ++i) {
      const auto [below, variance] = expected[i];
      const double ratio = bins_[i].weight / below;
      bins_[i] = below > 0 && std::isfinite(variance)
                     ? RangeCounts::Count{ratio, (bins_[i].variance + ratio * ratio * variance) /
                                                     (below * below)}
                     : RangeCounts::Count{0, INFINITY};
    }
  }

  [[nodiscard]] bool can_hold_peak() const {
    const auto is_known = [](const auto& bin) { return std::isfinite(bin.variance); };
    return !has_ties_ && std::ranges::count_if(bins_, is_known) > std::ssize(bins_) / 2;
  }

  /// Finds the background under a peak of this place, width and shape, by least squares.
  [[nodiscard]] FittedPeak fit(Peak peak) const {
    DenseMatrix terms(window_bins, 4);
    std::vector<double> heights(window_bins);
    for (std::size_t i = 0; i < window_bins; ++i) {
      const double t = (place(static_cast<double>(i) + 0.5) - peak.centre) / peak.width;
      const double scale = 1 / std::sqrt(bins_[i].variance);
      for (std::size_t k = 0; const double term : {1.0, t, t * t, peak.shape(t)})
        terms(i, k++) = scale * term;
      heights[i] = scale * bins_[i].weight;
    }
    const auto sums = product(transposed(terms), heights);
    auto products = gram(terms);
    for (std::size_t k = 0; k < 4; ++k) products(k, k) *= 1 + 1e-9;
    products(2, 2) += stiffness_;
    const Cholesky factor(std::move(products));
    const auto found = factor.solve(sums);
    if (!(found[3] > min_height_ * std::abs(found[0]))) return {};
    for (std::size_t k = 0; k < 3; ++k) peak.background[k] = found[k] / found[3];
    peak.height = found[3] / std::abs(found[0]);
    return {peak, dot(heights, heights) - dot(found, sums), found[3] * factor.factor()(3, 3)};
  }

 private:
  using Histogram = std::array<RangeCounts::Count, window_bins>;

  [[nodiscard]] double place(double bins) const { return low_ + bins * step_; }

  Histogram histogram(const RangeCounts& counts) {
    const auto& values = counts.values();
    const std::size_t first = counts.rank(low_), last = counts.rank(place(window_bins));
    // An empty bin is uncertain by an event.
    const double one_event =
        counts.between(first, last).variance / static_cast<double>(last - first);
    Histogram bins{};
    for (std::size_t i = 0, end = first; i < window_bins; ++i) {
      const double low = place(static_cast<double>(i)), high = low + step_;
      const std::size_t start = std::exchange(end, counts.rank(high));
      bins[i] = counts.between(start, end);
      const bool is_within = low >= values.front() && high <= values.back();
      const bool is_known = one_event > 0 && (is_within || !may_be_cut_);
      bins[i].variance += is_known ? one_event : INFINITY;
      // Whole numbers and rounded values fill the bins unevenly, and a point mass has no width.
      if (end > start + 7 && values[(3 * start + end) / 4] == values[(start + 3 * end) / 4 - 1])
        has_ties_ = true;
    }
    return bins;
  }

  double low_, step_, min_height_;
  bool may_be_cut_;
  double stiffness_ = 0;  ///< The inverse variance of the prior on the background's curvature.
  bool has_ties_ = false;
  Histogram bins_;
};

bool is_narrow(const Peak& peak, const RangeCounts& counts) {
  const auto events = static_cast<double>(counts.values().size());
  const double below = static_cast<double>(counts.rank(peak.centre - 4 * peak.width)) / events,
               above = 1 - static_cast<double>(counts.rank(peak.centre + 4 * peak.width)) / events;
  return std::min(below, above) > min_on_side && below + above > min_outside;
}

/// Returns the significant peaks of a coarse scan, which steps through the quantiles and widens.
std::vector<FittedPeak> scanned_peaks(const Spectrum& spectrum) {
  const RangeCounts& counts = spectrum.counts;
  const auto& values = counts.values();
  const std::size_t stride = std::max<std::size_t>(values.size() / centres_tried, 10);
  std::vector<FittedPeak> all;
  for (std::size_t i = stride; i + stride < values.size(); i += stride) {
    Peak peak{.centre = values[i],
              .width = (values[i + stride / 2] - values[i - stride / 2]) / 2,
              .squarings = 1};
    for (; peak.width > 1e-6 * std::abs(peak.centre) && is_narrow(peak, counts);
         peak.width *= 1.5) {
      const PeakWindow window(spectrum, peak);
      if (!window.can_hold_peak()) continue;
      if (const auto own = window.fit(peak); own.merit() > spectrum.min_merit) all.push_back(own);
    }
  }
  return all;
}

/// Returns the place, width and shape that fit best. Each round takes a finer grid around the last.
FittedPeak refined(FittedPeak best, const Spectrum& spectrum) {
  for (const double step : {0.2, 0.1, 0.04}) {
    const Peak last = std::exchange(best, {}).peak;
    const PeakWindow window(spectrum, last);
    if (!window.can_hold_peak()) break;
    for (const int squarings : {0, 1, 3, 5}) {
      for (int shift = -3; shift <= 3; ++shift) {
        for (int growth = -4; growth <= 4; ++growth) {
          const auto own = window.fit({.centre = last.centre + shift * step * last.width,
                                       .width = last.width * std::exp(growth * step),
                                       .squarings = squarings});
          if (own.chi2 < best.chi2) best = own;
        }
      }
    }
    if (best.significance == 0) break;
  }
  return best;
}

/// Returns the best peak of each place, the clearest first.
std::vector<FittedPeak> separate_peaks(const Spectrum& spectrum) {
  auto candidates = scanned_peaks(spectrum);
  std::vector<FittedPeak> peaks;
  while (!candidates.empty()) {
    const auto first =
        peaks.emplace_back(std::ranges::max(candidates, {}, &FittedPeak::merit)).peak;
    std::erase_if(candidates, [&](const FittedPeak& own) {
      return std::abs(own.peak.centre - first.centre) < 2 * (own.peak.width + first.width);
    });
  }
  return peaks;
}

/// Returns the whole distribution as one peak with long tails, such as a Breit-Wigner, if that
/// describes it with next to no background.
std::optional<Peak> long_tailed_peak(Spectrum spectrum) {
  spectrum.may_be_cut = false;
  const auto& values = spectrum.counts.values();
  if (values.empty()) return {};
  const std::size_t count = values.size();
  const Peak rough{.centre = values[count / 2],
                   .width = (values[3 * count / 4] - values[count / 4]) / 1.35};
  if (!(rough.width > 1e-6 * std::abs(rough.centre))) return {};
  auto best = refined({rough}, spectrum);
  if (best.peak.height < 5 ||
      best.merit() < std::max(spectrum.min_merit, 0.9 * best.significance * best.significance))
    return {};
  const double reach = Peak::reach * best.peak.width;
  const std::size_t within = spectrum.counts.rank(best.peak.centre + reach) -
                             spectrum.counts.rank(best.peak.centre - reach);
  if (static_cast<double>(within) > 0.99 * static_cast<double>(count)) return {};
  return best.peak;
}

/// Returns the share of a peak's `seen` width that the detector has not added. The detector's part
/// is the spread of the events whose truth lies within a quarter width of the `same` peak on the
/// truth's scale.
double true_share(const Peak& seen, const Peak& same, std::span<const double> reco,
                  std::span<const double> truth) {
  std::vector<double> near;
  for (std::size_t e = 0; e < truth.size(); ++e) {
    if (std::abs(truth[e] - same.centre) < same.width / 4 && std::isfinite(reco[e]))
      near.push_back(reco[e]);
  }
  if (near.size() < 10) return min_true_share;
  const double resolution = (quantile(near, 0.75) - quantile(near, 0.25)) / 1.35;
  return std::sqrt(
      std::max(1 - std::pow(resolution / seen.width, 2), min_true_share * min_true_share));
}

/// Returns the largest factor by which a sum's variance grows because rows that share a key are one
/// event.
double variance_factor(const RecoValues& events) {
  const EventGroups groups(events.weights.size(), events.keys);
  double squares = 0;
  for (std::size_t i = 0; i < groups.simd_batches() * lanes; ++i) {
    double weight = 0;
    for (const auto row : groups.rows(i / lanes, i % lanes)) weight += events.weights[row];
    squares += weight * weight;
  }
  return std::max(squares / dot(events.weights, events.weights), 1.0);
}

}  // namespace

std::vector<Peak> find_pole(std::span<const double> masses, std::span<const double> weights) {
  const EmpiricalDistribution distribution(masses, all_rows(weights));
  if (distribution.empty()) return {};
  // A Breit-Wigner's quartiles lie a half width from its pole.
  const double mass = distribution.quantile(0.5);
  const double half_width = (distribution.quantile(0.75) - distribution.quantile(0.25)) / 2;
  if (!(half_width > 1e-6 * mass)) return {};
  return {Peak{.kind = Peak::Kind::pole, .centre = mass, .width = half_width}};
}

std::vector<Peak> find_peaks(std::span<const double> values, std::span<const double> weights,
                             bool with_bell) {
  const RangeCounts counts(values, weights);
  const Spectrum spectrum{counts, nullptr, 36, 0.5};
  std::vector<Peak> peaks;
  for (const auto& first : separate_peaks(spectrum)) {
    const auto best = refined(first, spectrum);
    if (best.merit() > spectrum.min_merit && is_narrow(best.peak, counts))
      peaks.push_back(best.peak);
  }
  if (!with_bell) return peaks;
  if (const auto whole = long_tailed_peak(spectrum)) {
    const auto is_same = [&](const Peak& own) {
      return std::abs(own.centre - whole->centre) < whole->width;
    };
    if (std::ranges::none_of(peaks, is_same)) peaks.push_back(*whole);
  }
  // The core of a bell may be a narrow peak too, and each may change without the other.
  const auto bells = find_bells(values, weights, peaks);
  peaks.insert(peaks.end(), bells.begin(), bells.end());
  return peaks;
}

std::vector<Excess> find_excesses(const RecoValues& data, const RecoValues& simulation,
                                  const Table& truth, std::size_t measured) {
  const double data_factor = variance_factor(data), simulated_factor = variance_factor(simulation);
  std::multimap<double, Excess, std::greater<>> by_merit;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (data.table[i].empty()) continue;
    const RangeCounts observed(data.table[i], data.weights, data_factor),
        expected(simulation.table[i], simulation.weights, simulated_factor);
    // The more variables are searched, the higher chance reaches. The measured ones come first.
    const auto searched = static_cast<double>(i < measured ? measured : truth.size());
    const Spectrum ratio{observed, &expected, 12 + 4 * std::log(searched), 0.03};
    for (const auto& own : separate_peaks(ratio)) {
      // A wider window knows the background better, so the scan's best peak is often too wide.
      const auto best = refined(own, ratio);
      Peak seen = (best.significance > 0 ? best : own).peak;
      // One that has grown this wide is a bend or a step, which the smooth terms follow.
      if (!is_narrow(seen, observed)) continue;
      const RangeCounts true_counts(truth[i], simulation.weights);
      const auto& values = true_counts.values();
      if (values.empty()) break;
      const auto at_same_quantile = [&](double widths) {
        return values[expected.rank(seen.centre + widths * seen.width) * (values.size() - 1) /
                      expected.values().size()];
      };
      seen.kind = Peak::Kind::excess;
      seen.variable = i;
      Peak known = seen;
      known.centre = at_same_quantile(0);
      known.width = (at_same_quantile(1) - at_same_quantile(-1)) / 2;
      const double share = true_share(seen, known, simulation.table[i], truth[i]);
      known.width *= share;
      known.height = std::min(seen.height / share, highest_excess);
      known.squarings = std::max(seen.squarings, share > 0.8 ? 0 : 3);
      if (known.width > 0) by_merit.emplace(own.merit(), Excess{seen, known});
    }
  }
  std::vector<Excess> clearest;
  for (const auto& own : by_merit | std::views::take(max_excesses)) clearest.push_back(own.second);
  return clearest;
}

}  // namespace unsmear
