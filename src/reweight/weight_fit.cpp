#include "unsmear/reweight/weight_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "unsmear/reweight/denoise.hpp"
#include "unsmear/reweight/first_guess.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr int fewest_steps = 4, most_steps = 20, most_refit_steps = 40;
/// The fit has settled after a step that changes χ² by less than `small_step`, or by less than
/// `modest_step` and log w by less than `short_step`. Further steps would only follow the filter's
/// noise.
constexpr double small_step = 1, modest_step = 10, short_step = 0.1;
/// In one step, log w changes by no more than this in the root mean square, or a pole by the
/// second.
constexpr double longest_step = 0.6, longest_pole_step = 5;

/// The score test against c = 0 but for the rate. It weighs directions as the unadapted prior does,
/// and is then a sum of χ²s with the weights R = Σ × precision, taken as one scaled χ².
double significance_of(const Evidence& evidence, std::span<const double> variances) {
  const auto covariance = evidence.posterior_covariance(variances);
  const auto& linear = evidence.linear;
  const double score =
      dot(linear, product(covariance, linear)) - linear[0] * linear[0] / evidence.precision(0, 0);
  double trace = -1, square = -1;
  for (std::size_t i = 0; i < covariance.rows; ++i) {
    trace += 1 - covariance(i, i) / variances[i];
    for (std::size_t j = 0; j < covariance.rows; ++j)
      square +=
          std::pow((i == j ? 1 : 0) - covariance(i, j) / std::sqrt(variances[i] * variances[j]), 2);
  }
  if (!(trace > 0 && square > 0)) return 0;
  // Wilson and Hilferty's cube root, for trace² / square degrees of freedom.
  const double variance = 2 * square / (9 * trace * trace);
  return (std::cbrt(score / trace) - 1 + variance) / std::sqrt(variance);
}

}  // namespace

/// The linear problem at the present coefficients. Its matrices have a row for each coefficient.
struct WeightFit::Step {
  std::optional<Prior> prior;
  std::vector<double> first_variances;
  DenseMatrix projector;
  DenseMatrix filtered, halfway;  ///< As for `FilteredDerivatives`.
  std::vector<double> gradient;   ///< Of the log likelihood.
  std::vector<double> correction;
  DenseMatrix curvatures;  ///< What θ² adds to the prediction, where a nuisance has two sides.
  Evidence evidence;
  std::optional<Linearisation> here;
  DenseMatrix inverse;  ///< Of C.
};

// A nuisance's change of the prediction has three parts: another rate, another shape that a truth
// can mimic, and the rest. The last two would be constrained by their own noise, and are kept as
// far as two halves of the events agree on them.
void WeightFit::add_nuisances(const Comparison& comparison, std::span<const Nuisance> nuisances,
                              const Cholesky& noise, Step& step) {
  const Linearisation& here = step.here.value();
  const auto by_term = step.filtered, columns = transposed(by_term);
  const auto mimicked =
      Evidence{gram(columns)}.posterior_covariance(step.prior.value().variances());
  const std::size_t sums = columns.rows;
  const auto halves = [&](const Comparison& own) {
    const auto rows = residuals(bases_.reco, own, reweighted(bases_.truth, own, coefficients_), 2);
    const auto half = [&](std::size_t i) {
      return noise.whiten(std::vector(rows.row(i).begin(), rows.row(i).end()));
    };
    return std::array{half(0), half(1)};
  };
  const auto less_rate = halves({.simulation = comparison.simulation, .truth = comparison.truth});
  const auto whole_rate = plus(less_rate[0], less_rate[1]), shift = noise.whiten(here.shift);
  step.curvatures = DenseMatrix(sums, nuisances.size());
  for (std::size_t k = 0; k < nuisances.size(); ++k) {
    const auto& [up, down, scale] = nuisances[k];
    const Comparison& other = down ? *down : comparison;
    const double factor = down ? scale / 2 : scale;
    const auto high = halves(up), low = halves(other);
    std::array shape{minus(low[0], high[0]), minus(low[1], high[1])};
    const double rate = -dot(plus(shape[0], shape[1]), whole_rate) / dot(whole_rate, whole_rate);
    auto rest = shape;
    for (std::size_t half = 0; half < 2; ++half) {
      for (std::size_t i = 0; i < sums; ++i)
        rest[half][i] = shape[half][i] += rate * less_rate[half][i];
      for (int round = 0; round < 3; ++round) {
        rest[half] =
            minus(rest[half], product(columns, product(mimicked, product(by_term, rest[half]))));
      }
      shape[half] = minus(shape[half], rest[half]);
    }
    const double of_shape = agreed_share(shape, 0.5);
    const double of_rest =
        agreed_share(rest, std::min(2 / std::sqrt(static_cast<double>(sums)), 0.5));
    std::vector<double> column(sums);
    for (std::size_t i = 0; i < sums; ++i) {
      column[i] = factor * (rate * by_term(0, i) + of_shape * (shape[0][i] + shape[1][i]) +
                            of_rest * (rest[0][i] + rest[1][i]));
    }
    double correction = rate * step.correction[0];
    if (of_rest > 0 && step.projector.rows > 0) {
      const auto shared = [&](const Comparison& side) {
        return shared_leverage(bases_, comparison, side, coefficients_, step.projector);
      };
      correction += of_rest * (dot(plus(rest[0], rest[1]), shift) + shared(up) - shared(other) -
                               rate * here.noise(0, 0));
    }
    step.correction.push_back(factor * correction);
    for (auto* matrix : {&step.halfway, &step.filtered}) {
      matrix->values.insert(matrix->values.end(), column.begin(), column.end());
      ++matrix->rows;
    }
    const auto change = product(noise.factor(), column);
    const auto sides = product(noise.factor(), plus(plus(high[0], high[1]), plus(low[0], low[1])));
    for (std::size_t i = 0; i < sums; ++i) {
      nuisance_columns_(i, k) = change[i];
      if (down)
        step.curvatures(i, k) = of_rest * scale * scale * (here.residuals[i] - sides[i] / 2);
    }
  }
}

void WeightFit::linearise(const Comparison& comparison, std::span<const Nuisance> nuisances,
                          Step& step) {
  const std::size_t terms = bases_.truth.size(), sums = bases_.reco.size();
  const auto& here = step.here.emplace(bases_, comparison, coefficients_, step.projector);
  residuals_ = here.residuals;
  const auto covariance = regular_covariance(here.covariance, floors_);
  const Cholesky noise(covariance);
  if (!step.prior) {
    std::vector<double> errors;
    for (std::size_t i = bases_.reco.first_bin(); errors.size() < bases_.reco.bins(); ++i) {
      const double deviation = std::sqrt(covariance(i, i));
      errors.push_back(deviation / std::max(here.derivatives(i, 0), deviation));
    }
    step.first_variances =
        step.prior.emplace(bases_.truth, comparison, errors, nuisances.size()).variances();
    step.prior->allow_poles(coefficients_);
  }
  const auto& variances = step.prior->variances();

  DenseMatrix whitening(sums, sums);
  for (std::size_t i = 0; i < sums; ++i) whitening(i, i) = 1;
  whitening = noise.whiten(std::move(whitening));
  std::vector<double> filled(sums, 1);
  for (std::size_t i = 0; i < sums; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      filled[i] -= std::pow(whitening(i, j), 2) * (covariance(j, j) - here.covariance(j, j));
  }
  FilteredDerivatives derivatives(bases_.reco, here, whitening, filled, summary_.misfit.degrees,
                                  variances);
  step.halfway = std::move(derivatives.halfway);
  step.filtered = std::move(derivatives.filtered);
  step.correction = std::move(derivatives.correction);
  if (!nuisances.empty()) add_nuisances(comparison, nuisances, noise, step);
  const auto left =
      minus(here.residuals, product(nuisance_columns_, std::span(coefficients_).subspan(terms)));

  step.projector = step.inverse = gram(whitening);
  summary_.misfit = misfit_of(bases_.reco, here, left, floors_, step.inverse);
  summary_.chi2.push_back(summary_.misfit.chi2);
  step.gradient = plus(product(step.filtered, noise.whiten(left)), step.correction);
  // The rate's size says nothing, and the tests against c = 0 are not about it.
  auto from_rate = coefficients_;
  from_rate[0] = 0;
  step.evidence.precision = gram(transposed(step.filtered));
  step.evidence.linear = plus(product(step.evidence.precision, from_rate), step.gradient);
  for (int round = 0; round < 3; ++round) step.prior->adapt(step.evidence);
  variances_ = variances;
  covariance_ = step.evidence.posterior_covariance(variances_);
  for (std::size_t k = 0; k < variances_.size(); ++k)
    summary_.misfit.degrees -= 1 - covariance_(k, k) / variances_[k];

  weighted_derivatives_ = product(step.filtered, whitening);
  gain_ = product(covariance_, weighted_derivatives_);
  step.projector.values =
      minus(step.projector.values, product(transposed(weighted_derivatives_), gain_).values);
}

WeightFit::WeightFit(const Bases& bases, const Comparison& comparison,
                     std::span<const Nuisance> nuisances, const Monitor& monitor)
    : bases_(bases),
      summary_{.sums = bases.reco.size()},
      floors_(variance_floors(bases.reco, comparison)),
      nuisance_columns_(bases.reco.size(), nuisances.size()),
      simulated_(sum_of(comparison.simulation.weights)) {
  monitor.progress({"fitting the weights"});
  coefficients_ = first_guess(bases, comparison, floors_);
  coefficients_.resize(bases.truth.size() + nuisances.size());
  Step step;
  double share = 1;
  std::vector<double> last(coefficients_.size());
  for (int done = 0; done < fewest_steps || (done < most_steps && !summary_.is_converged); ++done) {
    monitor.stop_if_cancelled();
    monitor.progress({"fitting the weights", done});
    linearise(comparison, nuisances, step);
    auto slope = step.gradient;
    for (std::size_t k = 1; k < slope.size(); ++k) slope[k] -= coefficients_[k] / variances_[k];
    const auto change = product(covariance_, slope);
    // The covariance and the widths move with the coefficients, which can make steps overshoot.
    if (done >= fewest_steps && dot(last, slope) < 0) share = std::max(0.8 * share, 0.4);
    last = change;
    const auto before = coefficients_;
    const double length =
        move(coefficients_, change, share, *comparison.truth, comparison.simulation.weights);
    residuals_ =
        minus(residuals_, product(step.here.value().derivatives, minus(coefficients_, before)));
    summary_.is_converged = dot(change, slope) < (length < short_step ? modest_step : small_step);
  }
  summary_.significance = significance_of(step.evidence, step.first_variances);

  // With the filter applied only once, a step of `refit` never overshoots.
  careful_covariance_ = Evidence{gram(transposed(step.halfway))}.posterior_covariance(variances_);
  // The last step aimed at these residuals, and has missed them by its square.
  if (summary_.is_converged) coefficients_ = refit(comparison, Data::observed).coefficients;
  residuals_ =
      residuals(bases_.reco, comparison, reweighted(bases_.truth, comparison, coefficients_))
          .values;

  // It is these last weights that are judged.
  auto& here = step.here.value();
  for (std::size_t i = 0; i < residuals_.size(); ++i)
    here.derivatives(i, 0) += here.residuals[i] - residuals_[i];
  const std::vector pulls(coefficients_.end() - std::ssize(nuisances), coefficients_.end());
  auto left = minus(residuals_, product(nuisance_columns_, pulls));
  if (!pulls.empty()) left = minus(left, product(step.curvatures, times(pulls, pulls)));
  const double degrees = summary_.misfit.degrees;
  summary_.misfit = misfit_of(bases_.reco, here, left, floors_, step.inverse);
  summary_.misfit.degrees = degrees;
  summary_.chi2.push_back(summary_.misfit.chi2);
}

double WeightFit::move(std::vector<double>& coefficients, std::span<const double> step,
                       double share, const PlacedEvents& truth,
                       std::span<const double> weights) const {
  // The sums are nearly linear in a pole, however uneven its weights are.
  std::vector<double> others(step.begin(), step.end());
  double poles = 0;
  for (std::size_t k = 1; k <= bases_.truth.poles(); ++k)
    poles += std::pow(std::exchange(others[k], 0), 2);
  share = std::min(share, longest_pole_step / std::sqrt(poles));
  const auto factors = weight_factors(bases_.truth, truth, others);
  const auto evened = half_evened(weights);
  double square = 0, highest = 0;
  for (std::size_t e = 0; e < factors.size(); ++e) {
    const double change = std::clamp(std::log(factors[e]), -50.0, 50.0);
    square += evened[e] * change * change;
    if (evened[e] > 0) highest = std::max(highest, change);
  }
  share = std::min(share, longest_step / std::sqrt(square));
  // A step of x asks for the factor 1 + x, and in a tail exp x would go far beyond that.
  if (highest > 1) share = std::min(share, (1 + std::log(highest)) / highest);
  for (std::size_t k = 0; k < step.size(); ++k) coefficients[k] += share * step[k];
  // A pole's derivative has the mean square 1/2.
  return std::sqrt(square + poles / 2);
}

WeightFit::Refit WeightFit::refit(const Comparison& comparison, Data data) const {
  // A variation's shift may be far below 1σ, while a test only counts in units of σ.
  const double tolerance = data == Data::expected ? 0.05 : 1e-3;
  Refit result{coefficients_};
  auto& coefficients = result.coefficients;
  coefficients[0] += std::log(simulated_ / sum_of(comparison.simulation.weights));
  auto signal = residuals(bases_.reco, comparison, {}).values;
  if (data == Data::observed) signal = minus(signal, residuals_);
  double size = INFINITY, share = 1;
  for (int done = 0; done < most_refit_steps && size > tolerance; ++done) {
    const auto moved = minus(coefficients, coefficients_);
    const auto predicted = sums_of({bases_.reco, *comparison.simulation.reco},
                                   reweighted(bases_.truth, comparison, coefficients));
    auto slope =
        product(weighted_derivatives_,
                minus(minus(signal, predicted),
                      product(nuisance_columns_, std::span(moved).subspan(bases_.truth.size()))));
    for (std::size_t k = 1; k < slope.size(); ++k) slope[k] -= moved[k] / variances_[k];
    const auto change = product(careful_covariance_, slope);
    const double last = std::exchange(size, dot(change, slope));
    if (size > 0.8 * last) share = std::max(0.6 * share, 0.1);
    // A step of less than 1σ in all is short for any term.
    if (size < 1) {
      for (std::size_t k = 0; k < change.size(); ++k) coefficients[k] += share * change[k];
    } else {
      move(coefficients, change, share, *comparison.truth, comparison.simulation.weights);
    }
  }
  result.is_converged = size < 0.2;
  return result;
}

DenseMatrix WeightFit::open() const {
  const std::size_t terms = bases_.truth.size(), sums = floors_.size();
  DenseMatrix roots(covariance_.rows, terms + sums);
  for (std::size_t i = 0; i < roots.rows; ++i) {
    for (std::size_t k = 0; k < terms; ++k)
      roots(i, k) = covariance_(i, k) / std::sqrt(variances_[k]);
    for (std::size_t k = 0; k < sums; ++k)
      roots(i, terms + k) = gain_(i, k) * std::sqrt(floors_[k]);
  }
  return roots;
}

std::vector<WeightFit::Change> WeightFit::changes() const {
  constexpr double least_significance = 3;
  std::vector<Change> all;
  for (const auto& group : std::span(bases_.truth.groups()).subspan(1)) {
    std::vector<std::size_t> own(group.size);
    std::iota(own.begin(), own.end(), group.first);
    const auto pulls = Cholesky(covariance_.part(own))
                           .whiten(std::vector(&coefficients_[group.first],
                                               &coefficients_[group.first] + group.size));
    const double significance = std::sqrt(dot(pulls, pulls));
    if (significance > least_significance) all.push_back({&group, significance});
  }
  std::ranges::sort(all, std::greater(), &Change::significance);
  return all;
}

}  // namespace unsmear
