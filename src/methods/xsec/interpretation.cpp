#include "unsmear/xsec/interpretation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "unsmear/base/errors.hpp"
#include "unsmear/stats/arrays.hpp"
#include "unsmear/stats/closure.hpp"
#include "unsmear/xsec/sources.hpp"

namespace unsmear {
namespace {

using Spectra = std::span<const CrossSections::Observable>;

double spectrum_sum(const CrossSections::Observable& own, std::span<const double> values) {
  return sum_of(values.subspan(own.first, own.bins()));
}

/// Divides each bin by its spectrum's sum. The result is NaN where that is not positive.
BinValues shares_of(Spectra spectra, BinValues values) {
  if (values.empty()) return values;
  for (const auto& own : spectra) {
    const double sum = spectrum_sum(own, values);
    for (const auto i : own.bin_indices()) values[i] = sum > 0 ? values[i] / sum : NAN;
  }
  return values;
}

/// Returns J C Jᵀ at these values, and 0 for a spectrum whose sum is not positive.
DenseMatrix covariance_of_shares(Spectra spectra, const BinValues& values, DenseMatrix matrix) {
  // Each pass turns M into J Mᵀ.
  for (int pass = 0; pass < 2; ++pass) {
    DenseMatrix next(matrix.rows, matrix.columns);
    for (const auto& own : spectra) {
      const double sum = spectrum_sum(own, values);
      if (!(sum > 0)) continue;
      const auto indices = own.bin_indices();
      for (std::size_t row = 0; row < matrix.rows; ++row) {
        const double all = spectrum_sum(own, matrix.row(row));
        for (const auto i : indices) next(i, row) = (matrix(row, i) - values[i] / sum * all) / sum;
      }
    }
    matrix = std::move(next);
  }
  // A source that only changes the rate leaves rounding errors of either sign.
  for (std::size_t i = 0; i < matrix.rows; ++i) matrix(i, i) = std::max(matrix(i, i), 0.0);
  return matrix;
}

bool can_normalise(const CrossSections& result) {
  return std::ranges::all_of(result.observables,
                             [&](const auto& own) { return spectrum_sum(own, result.values) > 0; });
}

}  // namespace

CrossSections normalised(const CrossSections& result, std::span<const SystematicSpec> systematics) {
  if (!can_normalise(result))
    throw InputError("a spectrum's bins do not add up to more than 0, so it cannot be normalised");
  const Spectra spectra = result.observables;
  CrossSections shares;
  shares.observables = result.observables;
  for (auto& own : shares.observables) own.is_normalised = true;
  shares.luminosity = result.luminosity;
  shares.values = shares_of(spectra, result.values);
  shares.fitted = shares_of(spectra, result.fitted);
  shares.truth = shares_of(spectra, result.truth);
  for (const auto& own : result.predictions) {
    shares.predictions.push_back({own.name, shares_of(spectra, own.values),
                                  covariance_of_shares(spectra, own.values, own.covariance)});
  }
  if (!shares.predictions.empty()) shares.prediction = shares.predictions[0].values;
  for (auto source : result.sources) {
    for (auto& variant : source.variants) variant = shares_of(spectra, variant);
    const auto spec = std::ranges::find(systematics, source.name, &SystematicSpec::name);
    if (spec != systematics.end() && spec->rule == SourceRule::envelope) {
      source = systematic_source(*spec, shares.values, source.variants);
    } else {
      source.covariance = covariance_of_shares(spectra, result.values, source.covariance);
      for (auto* shift : {&source.up, &source.down}) {
        if (shift->empty()) continue;
        *shift = minus(shares_of(spectra, plus(*shift, result.values)), shares.values);
      }
    }
    shares.sources.push_back(std::move(source));
  }
  return shares;
}

std::vector<std::size_t> replica_counts(const CrossSections& result) {
  std::vector<std::size_t> counts(result.sources.size());
  for (std::size_t s = 0; s < counts.size(); ++s) {
    const auto& source = result.sources[s];
    if (source.kind == CrossSections::Source::Kind::systematic || source.variants.size() < 2)
      continue;
    // Replicas that are only drawn from a propagated covariance do not give it back exactly.
    const auto gaps = minus(covariance_of(source.variants).values, source.covariance.values);
    if (dot(gaps, gaps) <= 1e-18 * dot(source.covariance.values, source.covariance.values))
      counts[s] = source.variants.size();
  }
  return counts;
}

double replicas_freedom(const CrossSections& result, std::span<const std::size_t> replicas,
                        std::span<const std::size_t> indices, const DenseMatrix& total) {
  const std::size_t size = indices.size();
  std::optional<Cholesky> factor;
  try {
    factor.emplace(total);
  } catch (const std::domain_error&) {
    return 0;
  }
  double noise = 0;
  for (std::size_t s = 0; s < replicas.size(); ++s) {
    if (replicas[s] == 0) continue;
    const auto& source = result.sources[s];
    if (source.kind == CrossSections::Source::Kind::statistical && replicas[s] < 2 * size) return 0;
    // L⁻¹ Cₛ L⁻ᵀ is symmetric, and has the traces of Aₛ.
    const auto share = factor->whiten(transposed(factor->whiten(source.covariance.part(indices))));
    double trace = 0;
    for (std::size_t i = 0; i < size; ++i) trace += share(i, i);
    noise +=
        (dot(share.values, share.values) + trace * trace) / static_cast<double>(replicas[s] - 1);
  }
  return noise > 0 ? static_cast<double>(size + size * size) / noise : INFINITY;
}

std::vector<CrossSections::Comparison> compare_with_predictions(
    const CrossSections& result, std::span<const std::size_t> replicas) {
  // With so many degrees of freedom for each bin, T² and χ² cannot be told apart.
  constexpr double plenty = 1000;
  std::vector<CrossSections::Comparison> tests;
  if (std::ranges::count(result.sources, "data", &CrossSections::Source::name) == 0) return tests;
  const auto total = result.covariance();
  for (const auto& prediction : result.predictions) {
    for (const auto& own : result.observables) {
      auto indices = own.bin_indices();
      if (own.is_normalised) indices.pop_back();
      if (indices.empty() || !prediction.covers(own)) continue;
      auto covariance = total.part(indices);
      covariance += prediction.covariance.part(indices);
      const auto bins = static_cast<double>(indices.size());
      const double freedom = std::round(replicas_freedom(result, replicas, indices, covariance));
      if (freedom + 1 < 2 * bins || freedom == 0) continue;
      std::vector<double> gaps(indices.size());
      for (std::size_t i = 0; i < gaps.size(); ++i)
        gaps[i] = result.values[indices[i]] - prediction.values[indices[i]];
      auto test = test_difference(gaps, std::move(covariance),
                                  static_cast<std::size_t>(std::min(freedom, plenty * bins)) + 1);
      if (freedom > plenty * bins) test.p_value = chi2_p_value(test.chi2, static_cast<int>(bins));
      tests.push_back({prediction.name, own.name, test.chi2, test.bins, test.p_value});
    }
  }
  return tests;
}

void interpret(std::span<const SystematicSpec> systematics, CrossSections& result) {
  const auto replicas = replica_counts(result);
  result.comparisons = compare_with_predictions(result, replicas);
  if (!can_normalise(result)) return;
  auto shares = normalised(result, systematics);
  shares.comparisons = compare_with_predictions(shares, replicas);
  result.normalised = std::make_shared<CrossSections>(std::move(shares));
}

}  // namespace unsmear
