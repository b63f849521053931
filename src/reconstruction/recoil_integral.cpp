#include "unsmear/reconstruction/recoil_integral.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/effective_events.hpp"
#include "unsmear/base/log_terms.hpp"

namespace unsmear {
namespace {

/// The integral ends with so many effective draws, but takes about these numbers at least and at
/// most.
constexpr double wanted = 50;
constexpr std::size_t min_draws = 256, max_draws = 2048;
constexpr std::size_t draws_in_round = 64, max_starts = 8;
/// A draw with this share of all the weight becomes a start.
constexpr double heavy = 0.05;
/// A minimum of the fit is a start unless its χ² is this much worse than the best.
constexpr double max_excess = 20;
/// A value's draws have Student's distribution with two degrees of freedom, and this many times the
/// fit's width.
constexpr double widening = 1.1;

/// Importance sampling from a mixture of walks, which grows by a walk from wherever the weights
/// show that the mixture is too thin. Each weight is divided by the whole mixture's density.
class RecoilSampler {
 public:
  RecoilSampler(const RecoilFit& fit, const RecoilIntegrand& integrand, Random random)
      : fit_(fit), integrand_(integrand), random_(random) {}

  double log_integral() && {
    auto minima = fit_.minima();
    std::ranges::sort(minima, {}, &RecoilFit::Point::chi2);
    for (const auto& own : minima) {
      const bool is_new = starts_.empty() || own.chi2 > starts_.back().point.chi2 + 0.5;
      if (is_new && own.chi2 < minima[0].chi2 + max_excess && starts_.size() < max_starts / 2)
        starts_.push_back({own});
    }
    if (starts_.empty()) return -INFINITY;
    for (std::size_t s = 0; s < starts_.size(); ++s)
      draw(s, min_draws / (s == 0 ? 2 : 2 * starts_.size()));
    for (;;) {
      const auto logs = log_weights();
      const double total = log_sum(logs);
      std::vector<double> weights(logs.size());
      std::ranges::transform(logs, weights.begin(),
                             [&](double own) { return std::exp(own - total); });
      if (!std::isfinite(total) || logs.size() >= max_draws ||
          effective_events(weights) >= wanted) {
        return total;
      }
      const std::size_t heaviest = std::ranges::max_element(weights) - weights.begin();
      const std::size_t count = std::max<std::size_t>(draws_in_round, logs.size() / 4);
      if (starts_.size() < max_starts && weights[heaviest] > heavy) {
        add_start(fit_.evaluate(recoils_[heaviest]));
        draw(starts_.size() - 1, count);
      } else {
        draw(likeliest_start(heaviest), count);
      }
    }
  }

 private:
  struct Start {
    RecoilFit::Point point;
    double draws = 0;
    std::vector<double> densities;  ///< That of its walk at each recoil so far.
  };

  /// Returns the density of a walk at a recoil, which it first draws if there is a `random`.
  double density(const Start& start, Recoil& recoil, Random* random) const {
    double product = 1 / (fit_.mass() * fit_.mass());
    fit_.walk(start.point, [&](std::size_t i, double centre, double width) {
      double& value = recoil.values.at(i);
      if (random != nullptr) {
        const double u = random->uniform();
        value = centre + widening * width * (2 * u - 1) / std::sqrt(2 * u * (1 - u));
      }
      const double t = (value - centre) / (widening * width), root = std::sqrt(2 + t * t);
      product /= root * root * root * widening * width;
      return value;
    });
    return std::isfinite(product) ? product : 0;
  }

  void add_start(const RecoilFit::Point& point) {
    Start& start = starts_.emplace_back(point);
    for (auto& recoil : recoils_) start.densities.push_back(density(start, recoil, nullptr));
  }

  void draw(std::size_t from, std::size_t count) {
    starts_[from].draws += static_cast<double>(count);
    for (std::size_t k = 0; k < count; ++k) {
      Recoil& recoil = recoils_.emplace_back();
      starts_[from].densities.push_back(density(starts_[from], recoil, &random_));
      for (auto& other : starts_) {
        if (&other != &starts_[from]) other.densities.push_back(density(other, recoil, nullptr));
      }
    }
    std::ranges::copy(integrand_(std::span(recoils_).last(count)), std::back_inserter(log_values_));
  }

  [[nodiscard]] std::size_t likeliest_start(std::size_t i) const {
    return std::ranges::max_element(starts_, {},
                                    [&](const Start& own) { return own.densities[i]; }) -
           starts_.begin();
  }

  /// Their exponentials sum to the integral.
  [[nodiscard]] std::vector<double> log_weights() const {
    std::vector<double> logs = log_values_;
    for (std::size_t i = 0; i < logs.size(); ++i) {
      double sum = 0;
      for (const auto& start : starts_) sum += start.draws * start.densities[i];
      logs[i] = sum > 0 ? logs[i] - std::log(sum) : -INFINITY;
    }
    return logs;
  }

  const RecoilFit& fit_;
  const RecoilIntegrand& integrand_;
  Random random_;
  std::vector<Start> starts_;
  std::vector<Recoil> recoils_;
  std::vector<double> log_values_;
};

}  // namespace

double log_recoil_integral(const RecoilFit& fit, const RecoilIntegrand& integrand, Random random) {
  return RecoilSampler(fit, integrand, random).log_integral();
}

}  // namespace unsmear
