#include "unsmear/reweight/first_guess.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "unsmear/base/errors.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr int max_pole_steps = 12;
/// The width of a pole's prior, and the longest and the last of its steps [half widths].
constexpr double pole_width = 5, longest_move = 2, last_move = 0.05;

std::vector<const Basis::Group*> first_terms(const Basis& truth) {
  using enum Basis::Group::Kind;
  std::vector<const Basis::Group*> terms;
  for (const auto& group : truth.groups()) {
    const bool has_pole = std::ranges::any_of(terms, [&](const auto* own) {
      return own->kind == pole && own->variable == group.variable;
    });
    // The plain axes come first, and a narrow direction may involve a mass.
    const auto slopes = std::ranges::count_if(std::span(truth.groups().data(), &group),
                                              [](const auto& own) { return own.kind == slope; });
    const bool is_plain = static_cast<std::size_t>(slopes) < truth.axes().plain();
    if (group.kind == rate || group.kind == pole || (group.kind == slope && is_plain && !has_pole))
      terms.push_back(&group);
  }
  return terms;
}

}  // namespace

std::vector<double> first_guess(const Bases& bases, const Comparison& comparison,
                                const Signal& signal) {
  const double simulated = sum_of(comparison.simulation.weights);
  if (!(simulated > 0)) throw InputError("the simulation's selected events have no weight");
  std::vector<double> coefficients(bases.truth.size());
  for (const auto& group : bases.truth.groups())
    std::fill_n(&coefficients[group.first], group.size, group.start);
  coefficients[0] = std::log(comparison.signal() / simulated);
  const std::size_t poles = bases.truth.poles();
  if (poles == 0) return coefficients;

  const auto terms = first_terms(bases.truth);
  const Functions reco{bases.reco, *comparison.simulation.reco},
      truth{bases.truth, *comparison.truth, coefficients};
  std::optional<Cholesky> noise;
  double longest = INFINITY, moved = INFINITY;
  for (int done = 0; done < max_pole_steps && longest > last_move; ++done) {
    const auto weights = reweighted(bases.truth, comparison, coefficients);
    if (moved > longest_move) {
      noise.emplace(regular_covariance(signal.covariance_with(bases.reco, comparison, weights),
                                       signal.squares));
      moved = 0;
    }
    const auto derivatives = transposed(sum_of_products(
        simd_batches_of(weights.size()), terms.size(), reco.size(),
        [&](std::size_t batch, float* a, float* b) {
          thread_local Floats all;
          truth.fill(batch, at_least(all, truth.size() * lanes));
          for (std::size_t i = 0; i < terms.size(); ++i)
            weigh_simd_batch(&all[terms[i]->first * lanes], 1, weights, batch, a + i * lanes);
          reco.fill(batch, b);
        }));
    auto residual = signal.sums;
    for (std::size_t i = 0; i < residual.size(); ++i) residual[i] -= derivatives(i, 0);
    const auto whitened = noise->whiten(derivatives);
    auto precision = gram(whitened);
    auto slope = product(transposed(whitened), noise->whiten(residual));
    for (std::size_t i = 1; i < terms.size(); ++i) {
      const double variance = std::pow(i <= poles ? pole_width : terms[i]->scale, 2);
      precision(i, i) += 1 / variance;
      slope[i] -= coefficients[terms[i]->first] / variance;
    }
    const auto step = Cholesky(precision).solve(slope);
    longest = std::abs(std::ranges::max(std::span(step).subspan(1, poles), {},
                                        [](double own) { return std::abs(own); }));
    const double largest =
        std::abs(std::ranges::max(step, {}, [](double own) { return std::abs(own); }));
    const double share = std::min(1.0, longest_move / largest);
    for (std::size_t i = 0; i < terms.size(); ++i) coefficients[terms[i]->first] += share * step[i];
    moved += share * longest;
  }
  return coefficients;
}

}  // namespace unsmear
