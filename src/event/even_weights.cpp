#include "unsmear/event/even_weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace unsmear {
namespace {

/// One input's bin for each event: 32 of equal population, the outer ones halved again and again.
struct RankBins {
  RankBins(std::span<const float> inputs, std::size_t width, std::size_t input) {
    constexpr std::size_t min_events = 50, max_sorted = 50000;
    const std::size_t events = inputs.size() / width;
    const auto value = [&](std::size_t e) {
      const float own = inputs[e * width + input];
      return std::isnan(own) ? -INFINITY : own;
    };
    std::vector<float> sorted, cuts;
    for (std::size_t e = 0; e < events; e += events / max_sorted + 1) sorted.push_back(value(e));
    std::ranges::sort(sorted);
    const std::size_t size = sorted.size();
    const std::size_t even = std::clamp<std::size_t>(size / (4 * min_events), 1, 32);
    for (std::size_t i = 1; i < even; ++i) cuts.push_back(sorted[i * size / even]);
    for (std::size_t tail = size / even / 2; tail >= min_events; tail /= 2) {
      cuts.insert(cuts.end(), {sorted[tail], sorted[size - tail]});
    }
    std::ranges::sort(cuts);
    // A value on a cut has a bin of its own if it is common, as those of a discrete input are.
    for (std::size_t i = 0, made = cuts.size(); i < made; ++i) {
      if (std::ranges::equal_range(sorted, cuts[i]).size() >= min_events) {
        cuts.push_back(std::nextafter(cuts[i], INFINITY));
      }
    }
    std::ranges::sort(cuts);
    count = cuts.size() + 1;
    of_event.resize(events);
    for (std::size_t e = 0; e < events; ++e) {
      of_event[e] =
          static_cast<std::uint8_t>(std::ranges::upper_bound(cuts, value(e)) - cuts.begin());
    }
  }

  std::size_t count;
  std::vector<std::uint8_t> of_event;
};

struct EveningStep {
  std::vector<double> factors;  ///< One for each bin.
  /// By how much it lowers the Kullback-Leibler divergence between the distributions by count and
  /// by weight, less three times what the weights' noise would give.
  double gain = 0;
};

/// Returns the factors that even out these bins. `shares` add up to 1, and none is to rise above
/// `largest_share`. Without that limit, one heavy event that has strayed into a light region would
/// fill much of every batch.
EveningStep evening_step(const RankBins& bins, std::span<const double> shares,
                         double largest_share) {
  struct Bin {
    double events = 0, sum = 0, squares = 0, heaviest = 0;
  };
  std::vector<Bin> all(bins.count);
  double events = 0;
  for (std::size_t e = 0; e < shares.size(); ++e) {
    if (shares[e] == 0) continue;
    Bin& bin = all[bins.of_event[e]];
    bin = {bin.events + 1, bin.sum + shares[e], bin.squares + shares[e] * shares[e],
           std::max(bin.heaviest, shares[e])};
    ++events;
  }
  EveningStep step{std::vector<double>(all.size(), 1)};
  double total = 1;
  // The limit is relative to the total, which it lowers in turn.
  for (int pass = 0; pass < 30; ++pass) {
    double sum = 0;
    for (std::size_t b = 0; b < all.size(); ++b) {
      if (all[b].events == 0) continue;
      step.factors[b] =
          std::min(all[b].events / events / all[b].sum, largest_share * total / all[b].heaviest);
      sum += step.factors[b] * all[b].sum;
    }
    total = sum;
  }
  for (std::size_t b = 0; b < all.size(); ++b) {
    if (all[b].events == 0) continue;
    step.factors[b] /= total;
    const double noise = all[b].squares / (2 * all[b].sum * all[b].sum);
    step.gain += all[b].events / events * (std::log(step.factors[b]) - 3 * noise);
  }
  return step;
}

}  // namespace

bool are_uneven(std::span<const double> weights) {
  double lightest = INFINITY, heaviest = 0;
  for (const double weight : weights) {
    if (weight != 0) lightest = std::min(lightest, std::abs(weight));
    heaviest = std::max(heaviest, std::abs(weight));
  }
  return heaviest > 2 * lightest;
}

std::vector<double> evening_factors(std::span<const float> inputs,
                                    std::span<const double> weights) {
  constexpr int max_steps = 12;
  constexpr double min_gain = 0.005;
  std::vector<double> factors(weights.size(), 1);
  if (!are_uneven(weights)) return factors;

  std::vector<double> shares(weights.size());
  std::ranges::transform(weights, shares.begin(), [](double weight) { return std::abs(weight); });
  const double total = std::reduce(shares.begin(), shares.end());
  // The squares of smaller shares would underflow.
  for (double& share : shares) share = share > 1e-100 * total ? share / total : 0;
  const double largest_share = std::max(std::ranges::max(shares), 1e-3);

  const std::size_t width = inputs.size() / weights.size();
  std::vector<RankBins> binned;
  binned.reserve(width);
  for (std::size_t i = 0; i < width; ++i) binned.emplace_back(inputs, width, i);
  for (int steps = 0; steps < max_steps; ++steps) {
    EveningStep best{.gain = min_gain};
    const RankBins* chosen = nullptr;
    for (const auto& bins : binned) {
      auto step = evening_step(bins, shares, largest_share);
      if (!(step.gain > best.gain)) continue;
      best = std::move(step);
      chosen = &bins;
    }
    if (chosen == nullptr) break;
    for (std::size_t e = 0; e < shares.size(); ++e) {
      shares[e] *= best.factors[chosen->of_event[e]];
      factors[e] *= best.factors[chosen->of_event[e]];
    }
  }
  return factors;
}

}  // namespace unsmear
