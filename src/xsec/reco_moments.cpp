#include "unsmear/xsec/reco_moments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/parallel.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/xsec/summaries.hpp"

namespace unsmear {
namespace {

/// Fewer events are not worth sharing among threads.
constexpr std::size_t many_events = 5000;

/// For a loop whose every turn goes over `events` events. With few, one thread takes all turns.
std::size_t grain_for(std::size_t events) { return events > many_events ? 1 : 1 << 30; }

void put_block(const DenseMatrix& block, DenseMatrix& into, std::size_t row, std::size_t column) {
  for (std::size_t i = 0; i < block.rows; ++i) {
    std::copy_n(&block.values[i * block.columns], block.columns, &into(row + i, column));
  }
}

DenseMatrix matrix_product(const DenseMatrix& a, const DenseMatrix& b) {
  DenseMatrix result(a.rows, b.columns);
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (std::size_t k = 0; k < a.columns; ++k) {
      for (std::size_t j = 0; j < b.columns; ++j) result(i, j) += a(i, k) * b(k, j);
    }
  }
  return result;
}

/// Each weight times d log w / d coefficient, for the rate or a pole.
std::vector<double> times_slope(const Term& term, const Reweighting& reweighting,
                                const Places& truth, std::span<const double> weights) {
  std::vector<double> slopes(weights.begin(), weights.end());
  for (std::size_t e = 0; e < truth.size(); ++e) {
    const double moved = truth[e] - reweighting.coefficients[term.offset];
    slopes[e] *= std::isnan(moved) ? 0 : 2 * moved / (1 + moved * moved);
  }
  return slopes;
}

}  // namespace

Counts::Counts(std::vector<double> plain_weights)
    : weights(std::move(plain_weights)), variances(weights.size()) {
  std::ranges::transform(weights, variances.begin(), [](double weight) { return weight * weight; });
}

double Counts::total() const { return sum_of(weights); }

void require_signal(double observed, double background) {
  if (observed > background && observed > 0) return;
  throw InputError("the data's {:.6g} events leave no signal above a background of {:.6g}",
                   observed, background);
}

RecoMoments::RecoMoments(const Terms& terms, const RecoComparison& comparison)
    : terms_(terms), comparison_(comparison) {
  for (const auto knots : comparison.sizes) offsets_.push_back(size() + knots);
  observed_.resize(size());
  double observed = 0, variance = 0, background = 0;
  for (const auto& events : comparison.observed) {
    observed_ = plus(observed_, sums(events, events.counts->weights));
    observed += events.counts->total();
    variance += sum_of(events.counts->variances);
  }
  data_weight_ = variance / observed;
  signal_ = observed_;
  background_covariance_ = DenseMatrix(size(), size());
  for (const auto& events : comparison.backgrounds) {
    signal_ = minus(signal_, sums(events, events.counts->weights));
    background += events.counts->total();
    background_covariance_ += products(events, std::vector(events.counts->weights.size(), 1.0));
  }
  signal_events_ = observed - background;
  require_signal(observed, background);
}

std::vector<double> RecoMoments::sums(const SummarisedEvents& events,
                                      std::span<const double> weights) const {
  std::vector<double> all(size());
  parallel_for(comparison_.sizes.size(), grain_for(weights.size()), [&](std::size_t i) {
    std::ranges::copy(hat_sums((*events.summaries)[i], comparison_.sizes[i], weights),
                      &all[offsets_[i]]);
  });
  return all;
}

// A predicted event adds its own variance, and that of the data which it predicts. The data's own
// spread would weigh downward fluctuations more than upward ones, and pull the fit down.
std::vector<double> RecoMoments::variances(const Counts& counts,
                                           std::span<const double> factors) const {
  const auto& [weights, own_variances] = counts;
  double net = 0, gross = 0;
  for (std::size_t e = 0; e < factors.size(); ++e) {
    net += weights[e] * factors[e];
    gross += std::abs(weights[e]) * factors[e];
  }
  const double data_share = gross > 0 ? data_weight_ * std::abs(net) / gross : 0;
  std::vector<double> variances(factors.size());
  for (std::size_t e = 0; e < factors.size(); ++e) {
    variances[e] = factors[e] * (data_share * std::abs(weights[e]) + factors[e] * own_variances[e]);
  }

  return variances;
}

DenseMatrix RecoMoments::products(const SummarisedEvents& events,
                                  std::span<const double> factors) const {
  const auto spreads = variances(*events.counts, factors);
  const auto& sizes = comparison_.sizes;
  const auto& places = *events.summaries;
  DenseMatrix all(size(), size());
  parallel_for(sizes.size(), grain_for(factors.size()), [&](std::size_t i) {
    for (std::size_t j = 0; j <= i; ++j) {
      put_block(hat_products(places[i], sizes[i], places[j], sizes[j], spreads), all, offsets_[i],
                offsets_[j]);
    }
  });
  return all;
}

std::vector<double> RecoMoments::expected(std::vector<double> factors) const {
  return times(std::move(factors), comparison_.simulation.counts->weights);
}

std::vector<double> RecoMoments::predicted(std::span<const double> expected) const {
  return sums(comparison_.simulation, expected);
}

DenseMatrix RecoMoments::covariance(std::span<const double> factors) const {
  DenseMatrix all = products(comparison_.simulation, factors);
  all += background_covariance_;
  const auto simulated = predicted(expected({factors.begin(), factors.end()}));
  for (std::size_t i = 0; i < size(); ++i) {
    // Summaries are nearly dependent, and their differences would rest on a few outliers. And where
    // the simulation predicts almost nothing, the data still fluctuate.
    const double excess = observed_[i] - 2 * (simulated[i] + observed_[i] - signal_[i]);
    all(i, i) =
        1.01 * all(i, i) + data_weight_ * data_weight_ + data_weight_ * std::max(excess, 0.0);
  }
  return all;
}

DenseMatrix RecoMoments::derivatives(const Reweighting& reweighting,
                                     std::span<const double> expected, const Indices& terms) const {
  Indices columns{0};
  for (const auto t : terms) columns.push_back(columns.back() + terms_.all()[t].size());
  DenseMatrix all(size(), columns.back());
  parallel_for(terms.size(), grain_for(expected.size()), [&](std::size_t k) {
    const Term& term = terms_.all()[terms[k]];
    const Places& truth = comparison_.truth->places[terms[k]];
    if (term.kind == Term::Kind::curve) {
      for (std::size_t i = 0; i < comparison_.sizes.size(); ++i) {
        const auto block = hat_products((*comparison_.simulation.summaries)[i],
                                        comparison_.sizes[i], truth, term.size(), expected);
        put_block(matrix_product(block, term.shape), all, offsets_[i], columns[k]);
      }
      return;
    }
    const auto column = predicted(times_slope(term, reweighting, truth, expected));
    for (std::size_t i = 0; i < size(); ++i) all(i, columns[k]) = column[i];
  });
  return all;
}

std::vector<double> RecoMoments::leverages(const SummarisedEvents& events,
                                           const DenseMatrix& matrix) const {
  const auto& places = *events.summaries;
  std::vector<double> all(events.counts->weights.size());
  parallel_for(all.size(), many_events, [&](std::size_t e) {
    if (events.counts->weights[e] == 0) return;
    // Of each summary, the first of its two hats, and the height of the second.
    std::array<std::size_t, Summaries::most> hats{};
    std::array<double, Summaries::most> heights{};
    std::size_t count = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (std::isnan(places[i][e])) continue;
      const auto knot =
          std::min<std::size_t>(static_cast<int>(places[i][e]), comparison_.sizes[i] - 2);
      hats[count] = offsets_[i] + knot;
      heights[count++] = places[i][e] - static_cast<double>(knot);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const double* first = &matrix.values[hats[i] * size()];
      const double* second = first + size();
      double low = 0, high = 0;
      for (std::size_t j = 0; j <= i; ++j) {
        const double up = heights[j], copies = j < i ? 2 : 1;
        low += copies * ((1 - up) * first[hats[j]] + up * first[hats[j] + 1]);
        high += copies * ((1 - up) * second[hats[j]] + up * second[hats[j] + 1]);
      }
      all[e] += (1 - heights[i]) * low + heights[i] * high;
    }
  });
  return all;
}

RecoMoments::OwnNoise RecoMoments::own_noise(const Reweighting& reweighting,
                                             std::span<const double> factors,
                                             const DenseMatrix& inverse_covariance) const {
  OwnNoise noise{std::vector<double>(size()), std::vector<double>(terms_.coefficients())};
  if (!comparison_.is_independent) return noise;
  // Adds the events' shift, and returns what each adds to χ² on average.
  const auto take = [&](const SummarisedEvents& events, std::span<const double> own_factors) {
    const Counts& counts = *events.counts;
    auto shares = leverages(events, inverse_covariance);
    auto shifts = variances(counts, own_factors);
    for (std::size_t e = 0; e < shares.size(); ++e) {
      const double weight = counts.weights[e] * own_factors[e];
      // The divisor takes the event out of the covariance (Sherman and Morrison).
      shares[e] *= weight * weight / std::max(1 - shifts[e] * shares[e], 0.2);
      shifts[e] = weight != 0 ? shifts[e] * shares[e] / weight : 0;
    }
    noise.shift = plus(noise.shift, sums(events, shifts));
    return shares;
  };
  for (const auto& events : comparison_.backgrounds) {
    take(events, std::vector(events.counts->weights.size(), 1.0));
  }
  const auto shares = take(comparison_.simulation, factors);
  for (std::size_t t = 0; t < terms_.all().size(); ++t) {
    const Term& term = terms_.all()[t];
    const Places& truth = comparison_.truth->places[t];
    if (term.kind == Term::Kind::curve) {
      DenseMatrix row(1, term.size());
      row.values = hat_sums(truth, term.size(), shares);
      std::ranges::copy(matrix_product(row, term.shape).values, &noise.pull[term.offset]);
    } else {
      noise.pull[term.offset] = sum_of(times_slope(term, reweighting, truth, shares));
    }
  }
  return noise;
}

}  // namespace unsmear
