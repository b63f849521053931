#include "unsmear/reweight/prior.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "unsmear/stats/covariance.hpp"

namespace unsmear {
namespace {

constexpr double min_core = 0.02, core_in_errors = 0.4;
/// The slab is widest for bins with less than about this share of the events, and falls as the
/// share's square above it: a broad bin dilutes a narrow feature, and the smooth terms follow it.
constexpr double narrow_share = 0.02, widest_slab = 0.62;
/// Any bin may still hold a feature of that size, with these odds.
constexpr double rare_odds = 0.003;
/// A resonance in a far tail multiplies its bin many times over. Its slab is this much wider, and
/// has these odds.
constexpr double towering_slab = 10, towering_odds = 0.01;
/// Within `rival_bins` of a bin, there is taken to be at most one feature. The odds for one in a
/// given bin, and for one that a given edge cuts in two, are these against 1 for none.
constexpr std::size_t rival_bins = 2;
constexpr double odds_within = 0.4, odds_on_edge = 0.15;

/// Returns the odds of a part against the rest of the whole, up to 100.
double odds_of(double part, double whole) {
  return whole > 0 ? std::max(part, 0.0) / std::max(whole - part, 0.01 * whole) : 0;
}

/// Returns 1 − ρ², for the reco number that is most correlated with a truth variable. Both are
/// taken by their places among the knots, so that no tail decides.
double blur_of(const Basis& basis, std::size_t variable, const Comparison& comparison) {
  constexpr std::size_t min_events = 100, max_events = 5000;
  const auto& axes = basis.axes().all();
  const std::size_t axis = std::ranges::find(axes, variable, &Axes::Axis::variable) - axes.begin();
  if (axis == axes.size()) return 1;
  const PlacedEvents &truth = *comparison.truth, &reco = *comparison.simulation.reco;
  const std::size_t width = reco.places.size() / reco.events;
  double closest = 0;
  for (std::size_t i = 0; i < width; ++i) {
    std::vector<std::vector<double>> pairs;
    for (std::size_t e = 0; e < truth.events; e += 1 + truth.events / max_events) {
      const double x = truth.places[e * basis.width() + axis], y = reco.places[e * width + i];
      if (!std::isnan(x + y)) pairs.push_back({x, y});
    }
    if (pairs.size() < min_events) continue;
    closest = std::max(closest, std::pow(correlation_of(covariance_of(pairs))(0, 1), 2));
  }
  return 1 - closest;
}

/// Returns the size of a coefficient, as far as it stands above its noise; at most 1.
double clear_size(double mean, double variance) {
  return std::min(mean * mean / std::sqrt(mean * mean + 4 * variance), 1.0);
}

/// A coefficient as the data alone see it, with all other groups' priors: log likelihood =
/// linear × c − precision × c² / 2.
struct Cavity {
  double precision, linear;

  [[nodiscard]] double variance(double prior) const { return prior / (1 + prior * precision); }
  [[nodiscard]] double mean_square(double prior) const {
    return variance(prior) + std::pow(linear * variance(prior), 2);
  }
  [[nodiscard]] double log_evidence(double prior) const {
    return (linear * linear * variance(prior) - std::log1p(prior * precision)) / 2;
  }
};

/// Returns a group's coefficients, turned so that they are independent.
std::vector<Cavity> cavities(const Basis::Group& group, const DenseMatrix& covariance,
                             std::span<const double> means, double prior) {
  std::vector<std::size_t> own(group.size);
  std::iota(own.begin(), own.end(), group.first);
  const Eigensystem posterior(covariance.part(own));
  const auto turned =
      product(transposed(posterior.vectors), means.subspan(group.first, group.size));
  std::vector<Cavity> all(group.size);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double variance = posterior.values[i];
    all[i] = {std::max(1 / variance - 1 / prior, 0.0), turned[i] / variance};
  }
  return all;
}

/// Returns what the log evidence gains if so many coefficients from the `first` each get `more`
/// variance. With their posterior mean m and covariance Σ under the variances S, the data's
/// covariance has the inverse A = S⁻¹ − S⁻¹ Σ S⁻¹ along them, and their score is b = S⁻¹ m.
double widening_gain(const DenseMatrix& covariance, std::span<const double> means,
                     std::span<const double> variances, std::size_t first, std::size_t count,
                     double more) {
  DenseMatrix widened(count, count);
  std::vector<double> score(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double own = variances[first + i];
    score[i] = means[first + i] / own;
    for (std::size_t j = 0; j < count; ++j)
      widened(i, j) = -more * covariance(first + i, first + j) / (own * variances[first + j]);
    widened(i, i) += 1 + more / own;
  }
  const Cholesky factor(std::move(widened));
  return (more * dot(score, factor.solve(score)) - factor.log_determinant()) / 2;
}

/// Returns the prior variance that gives the coefficients the mean square which they have on
/// average over the posterior of the group's width. This is expectation propagation with a site of
/// mean 0.
double matched_variance(const Basis::Group& group, double scale,
                        std::span<const Cavity> coefficients) {
  using enum Basis::Group::Kind;
  const double widest = group.kind == pole || group.kind == peak ? 20 : 2;
  std::vector<double> logs, squares, chances;
  for (int step = -12; scale * std::exp(step / 4.0) <= widest; ++step) {
    const double prior = std::pow(scale * std::exp(step / 4.0), 2);
    logs.push_back(std::log(prior));
    double square = 0, chance = -std::pow(step / 4.0 / group.spread, 2) / 2;
    for (const auto& own : coefficients) {
      square += own.mean_square(prior);
      chance += own.log_evidence(prior);
    }
    squares.push_back(square);
    chances.push_back(chance);
  }
  const double highest = std::ranges::max(chances);
  for (double& chance : chances) chance = std::exp(chance - highest);
  const double target = dot(chances, squares) / std::reduce(chances.begin(), chances.end());
  const std::size_t above =
      std::upper_bound(squares.begin() + 1, squares.end() - 1, target) - squares.begin();
  const double span = squares[above] - squares[above - 1];
  const double fraction = span > 0 ? std::clamp((target - squares[above - 1]) / span, 0.0, 1.0) : 1;
  return std::exp(std::lerp(logs[above - 1], logs[above], fraction));
}

}  // namespace

DenseMatrix Evidence::posterior_covariance(std::span<const double> variances) const {
  auto total = precision;
  for (std::size_t i = 0; i < total.rows; ++i) total(i, i) += 1 / variances[i];
  return Cholesky(std::move(total)).inverse();
}

Prior::Prior(const Basis& truth, const Comparison& comparison, std::span<const double> bin_errors,
             std::size_t nuisances)
    : basis_(truth),
      variances_(truth.size() + nuisances, 1),
      ripples_{{variances_.size(), variances_.size()}} {
  const auto& weights = comparison.simulation.weights;
  const BinIndices &true_bins = comparison.truth->bin_indices,
                   &seen_bins = comparison.simulation.reco->bin_indices;
  std::vector<double> held(1 + truth.bins()), kept(held.size()), seen(held.size());
  double total = 0;
  for (const double weight : weights) total += std::abs(weight);
  for (std::size_t i = 0; i < true_bins.size(); ++i) {
    const double weight = std::abs(weights[i / comparison.truth->spectra()]);
    held[true_bins[i]] += weight;
    seen[seen_bins[i]] += weight;
    if (seen_bins[i] == true_bins[i]) kept[true_bins[i]] += weight;
  }
  for (const auto& group : truth.groups()) {
    // Where the detector resolves a bell, the bins and the curve follow its flanks and its core.
    const bool is_core = group.kind == Basis::Group::Kind::peak && group.bell > 0;
    const double blur = is_core ? blur_of(truth, group.variable, comparison) : 1;
    factors_.push_back(std::clamp(4 * blur * blur, 0.05, 1.0));
    double variance = std::pow(factors_.back() * group.scale, 2);
    if (group.kind == Basis::Group::Kind::bin) {
      // Freeing a bin costs little noise where most of its events stay in it, and most others stay
      // out. The core grows with the odds for that, so that a well resolved bin is simply what the
      // data count.
      const std::size_t bin = bins_.size() + 1;
      const double outside = total - held[bin];
      const double odds = std::min(odds_of(kept[bin], held[bin]),
                                   odds_of(outside - (seen[bin] - kept[bin]), outside));
      const double core =
          std::hypot(min_core, group.scale, core_in_errors * bin_errors[bin - 1] * odds * odds);
      const double slab = std::pow(narrow_share * total / held[bin], 2);
      variance = std::min(core * core, 1.0);
      bins_.push_back({variance, std::pow(std::min(slab, widest_slab), 2),
                       truth.bin_terms()[bin - 1].spectrum});
      held_.push_back(held[bin]);
    }
    std::fill_n(&variances_[group.first], group.size, variance);
  }
}

DenseMatrix Prior::covariance() const {
  auto all = ripples_.shown;
  for (std::size_t k = 0; k < all.rows; ++k) all(k, k) += variances_[k];
  return all;
}

std::vector<double> Prior::variances() const {
  auto all = variances_;
  for (std::size_t k = 0; k < all.size(); ++k) all[k] += ripples_.shown(k, k);
  return all;
}

void Prior::allow_poles(std::span<const double> coefficients) {
  for (std::size_t k = 1; k <= basis_.poles(); ++k)
    variances_[k] += coefficients[k] * coefficients[k];
}

void Prior::adapt(const Evidence& evidence) {
  const auto before = variances_;
  for (int round = 0; round < 3; ++round) {
    adapt_groups(evidence);
    if (!bins_.empty()) adapt_bins(evidence);
  }
  // Two bins that could hold the same feature would otherwise take it in turns.
  const double share = std::exchange(is_adapted_, true) ? 0.5 : 1;
  for (std::size_t k = basis_.first_bin(); k < basis_.first_bin() + bins_.size(); ++k)
    variances_[k] = std::lerp(before[k], variances_[k], share);

  auto ripples = find_ripples(evidence);
  for (std::size_t i = 0; i < ripples.shown.values.size(); ++i)
    ripples.shown.values[i] = std::lerp(ripples_.shown.values[i], ripples.shown.values[i], share);
  ripples_ = std::move(ripples);
}

Ripples Prior::find_ripples(const Evidence& evidence) const {
  // A new peak's terms were placed where the data have an excess, so they would always seem to
  // explain it. It may as well be the crest of a ripple.
  auto variances = variances_;
  for (const auto& group : basis_.groups()) {
    const bool is_new_peak = group.kind == Basis::Group::Kind::peak && group.spread == 0;
    if (is_new_peak) variances[group.first] *= 1e-6;
  }
  const auto posterior = evidence.posterior_covariance(variances);
  return Ripples::of(basis_, held_, posterior, product(posterior, evidence.linear), variances);
}

void Prior::adapt_groups(const Evidence& evidence) {
  const auto covariance = evidence.posterior_covariance(variances_);
  const auto means = product(covariance, evidence.linear);
  for (std::size_t i = 0; i < factors_.size(); ++i) {
    const auto& group = basis_.groups()[i];
    if (group.spread == 0) continue;
    const double old = variances_[group.first];
    const std::size_t bell = group.bell;
    const double change = bell > 0 ? clear_size(means[bell], covariance(bell, bell)) : 0;
    const double scale = factors_[i] * std::hypot(group.scale, 1.2 * change);
    // Groups that could explain the same thing all move at once, so each goes half of the way.
    const double matched = matched_variance(group, scale, cavities(group, covariance, means, old));
    std::fill_n(&variances_[group.first], group.size, std::sqrt(old * matched));
  }
}

void Prior::adapt_bins(const Evidence& evidence) {
  const std::size_t first = basis_.first_bin();
  for (std::size_t i = 0; i < bins_.size(); ++i) variances_[first + i] = bins_[i].core;
  const auto covariance = evidence.posterior_covariance(variances_);
  const auto means = product(covariance, evidence.linear);

  /// A feature that lies in the bins from `low` to `high`.
  struct Feature {
    std::size_t low, high;
    double odds, variance;
  };
  std::vector<Feature> features;
  const auto add = [&](std::size_t low, std::size_t high, double chance) {
    const double slab = (bins_[low].slab + bins_[high].slab) / 2;
    const std::array<double, 3> shares{1, rare_odds, towering_odds},
        widths{slab, widest_slab * widest_slab, towering_slab * slab};
    std::array<double, 3> gains{};
    std::ranges::transform(widths, gains.begin(), [&](double variance) {
      return widening_gain(covariance, means, variances_, first + low, high + 1 - low, variance);
    });
    // Beyond 7σ a feature is certain, and its neighbour may hold another.
    const double surplus = std::max(std::ranges::max(gains) - 25, 0.0);
    for (std::size_t k = 0; k < gains.size(); ++k)
      features.push_back({low, high, chance * shares[k] * std::exp(gains[k] - surplus), widths[k]});
  };
  for (std::size_t i = 0; i < bins_.size(); ++i) {
    add(i, i, odds_within);
    if (i > 0 && bins_[i - 1].spectrum == bins_[i].spectrum) add(i - 1, i, odds_on_edge);
  }
  for (std::size_t i = 0; i < bins_.size(); ++i) {
    double all = 1, own = 0;
    for (const auto& [low, high, odds, variance] : features) {
      if (high + rival_bins < i || low > i + rival_bins || bins_[low].spectrum != bins_[i].spectrum)
        continue;
      all += odds;
      if (low <= i && i <= high) own += odds * variance;
    }
    variances_[first + i] += own / all;
  }
}

}  // namespace unsmear
