#include "unsmear/xsec/omnifold/prior.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/quantile.hpp"

namespace unsmear {
namespace {

constexpr std::size_t score_bins = 64;

/// The bins are a tenth of a standard deviation wide, and the outer ones take the tails.
std::size_t score_bin(float score) {
  return static_cast<std::size_t>(
      std::clamp(10 * score + score_bins / 2.0F, 0.0F, score_bins - 1.0F));
}

/// Returns, for each variable and bin, the size of narrow structure that the resolution may hide
/// there.
///
/// The gap between the mean of log f in a bin and the straight line through the bins two further on
/// either side shows such structure, where it exceeds twice the median gap, which is noise. A sharp
/// peak that is smeared by the width of a bin leaves a gap of a third of its height.
DenseMatrix roughness_of(const Omnifold& omnifold, std::span<const double> factors) {
  const std::size_t width = omnifold.truth_scores(0).size();
  DenseMatrix sums(width, score_bins), counts(width, score_bins), roughness(width, score_bins);
  for (std::size_t row = 0; row < factors.size(); ++row) {
    const auto scores = omnifold.truth_scores(row);
    const double log_factor = std::log(factors[row]);
    for (std::size_t v = 0; v < width; ++v) {
      sums(v, score_bin(scores[v])) += log_factor;
      ++counts(v, score_bin(scores[v]));
    }
  }
  for (std::size_t v = 0; v < width; ++v) {
    std::vector<std::size_t> bins;
    for (std::size_t bin = 0; bin < score_bins; ++bin) {
      if (counts(v, bin) > 0) bins.push_back(bin);
    }
    const auto mean = [&](std::size_t i) { return sums(v, bins[i]) / counts(v, bins[i]); };
    std::vector<double> gaps;
    for (std::size_t i = 2; i + 2 < bins.size(); ++i) {
      const double place = static_cast<double>(bins[i] - bins[i - 2]) /
                           static_cast<double>(bins[i + 2] - bins[i - 2]);
      gaps.push_back(std::abs(mean(i) - std::lerp(mean(i - 2), mean(i + 2), place)));
    }
    const double noise = gaps.empty() ? 0 : 2 * median(gaps);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      for (const std::size_t bin : std::span(bins).subspan(i + 1, 3)) {
        roughness(v, bin) = std::max(roughness(v, bin), 3 * (gaps[i] - noise));
      }
    }
  }
  return roughness;
}

/// A random change of the logarithm of a density, as a function of normal scores z. Its sizes are
/// assumptions about how far a generator lies from nature where the data cannot tell.
class RandomDistortion {
 public:
  RandomDistortion(DenseMatrix roughness, Random random) : local_(std::move(roughness)) {
    const std::size_t width = local_.rows;
    const double share = 1 / std::sqrt(static_cast<double>(width));
    const auto normals = [&](double size) {
      std::vector<double> numbers(width);
      for (double& number : numbers) number = size * random.normal();
      return numbers;
    };
    slopes_ = normals(shift);
    for (auto& pair : directions_) pair = {normals(share), normals(share)};
    for (std::size_t v = 0; v < width; ++v) {
      double wave = random.normal();
      for (std::size_t bin = 0; bin < score_bins; ++bin) {
        wave =
            ripple_memory * wave + std::sqrt(1 - ripple_memory * ripple_memory) * random.normal();
        local_(v, bin) = local_(v, bin) * random.normal() + share * ripple * wave;
      }
    }
  }

  double operator()(std::span<const float> z) const {
    const auto along = [&](const std::vector<double>& direction) {
      double sum = 0;
      for (std::size_t v = 0; v < z.size(); ++v) sum += direction[v] * z[v];
      return sum;
    };
    double products = 0, local = 0;
    for (const auto& [first, second] : directions_) products += along(first) * along(second);
    for (std::size_t v = 0; v < z.size(); ++v) local += local_(v, score_bin(z[v]));
    return along(slopes_) + bend * products / std::sqrt(directions_.size()) + local;
  }

 private:
  static constexpr double shift = 0.25;         ///< In each variable's standard deviations.
  static constexpr double bend = 0.1;           ///< The size of changes in widths and correlations.
  static constexpr double ripple = 0.03;        ///< The size of local changes in single variables.
  static constexpr double ripple_memory = 0.8;  ///< Their correlation between neighbouring bins.

  std::vector<double> slopes_;
  std::array<std::array<std::vector<double>, 2>, 4> directions_;
  DenseMatrix local_;
};

}  // namespace

OmnifoldPrior::OmnifoldPrior(const Omnifold& omnifold, const OmnifoldWeights& weights)
    : omnifold_(&omnifold),
      nominal_(omnifold.factors(omnifold.fit(weights))),
      converged_(omnifold.factors(omnifold.fit(weights, 5 * omnifold.iterations()))),
      reweighted_(omnifold.expectation(weights, nominal_)),
      roughness_(roughness_of(omnifold, nominal_)) {
  std::copy_n(reweighted_.pseudo_data.begin(), weights.simulation.size(),
              reweighted_.simulation.begin());
}

std::vector<double> OmnifoldPrior::replica(Random random) const {
  // The distortion is unfolded at a fraction of its size, where the response to it is linear.
  constexpr double fraction = 0.1;
  const RandomDistortion distortion(roughness_, random.keyed(0));
  std::vector<double> distorted(nominal_.size());
  for (std::size_t row = 0; row < distorted.size(); ++row) {
    distorted[row] = std::exp(fraction * distortion(omnifold_->truth_scores(row)));
  }
  auto factors = omnifold_->factors(omnifold_->fit(omnifold_->expectation(reweighted_, distorted)));
  const double onwards = random.keyed(1).normal();
  for (std::size_t row = 0; row < factors.size(); ++row) {
    const double missed = (distorted[row] / factors[row] - 1) / fraction;
    factors[row] = nominal_[row] * (1 + missed) + onwards * (converged_[row] - nominal_[row]);
  }
  return factors;
}

}  // namespace unsmear
