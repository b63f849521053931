#include "unsmear/reweight/weight_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "unsmear/base/normal.hpp"
#include "unsmear/reweight/first_guess.hpp"
#include "unsmear/stats/arrays.hpp"

namespace unsmear {
namespace {

constexpr int min_steps = 4, max_steps = 20, max_refit_steps = 40;
/// The fit has settled after a step that changes χ² by less than `small_step`, or by less than
/// `modest_step` and log w by less than `short_step`. Further steps would only follow the filter's
/// noise.
constexpr double small_step = 1, modest_step = 10, short_step = 0.1;
/// In one step, log w changes by no more than this in the root mean square, or a pole by the
/// second.
constexpr double longest_step = 0.6, longest_pole_step = 5;

/// Returns the score test against c = 0 but for the rate. It weighs directions as the unadapted
/// prior does, and is then a sum of χ²s with the weights R = Σ × precision, taken as one scaled χ².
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
  return chi2_significance(score * trace / square, trace * trace / square);
}

/// Takes steps, but none longer than the simulation's weights can follow.
class StepLimiter {
 public:
  StepLimiter(const Basis& truth, const Comparison& comparison)
      : basis_(truth),
        events_(*comparison.truth),
        evened_(half_evened(comparison.simulation.weights)) {}

  /// Takes up to this `share` of the step. Returns its whole length in log w.
  double move(std::vector<double>& coefficients, std::span<const double> step, double share) const {
    // The sums are nearly linear in a pole, however uneven its weights are.
    DenseMatrix others(1, step.size(), {step.begin(), step.end()});
    double poles = 0;
    for (std::size_t k = 1; k <= basis_.poles(); ++k)
      poles += std::pow(std::exchange(others(0, k), 0), 2);
    share = std::min(share, longest_pole_step / std::sqrt(poles));
    const auto changes = values_of({basis_, events_, coefficients}, others);
    double square = 0, highest = 0;
    for (std::size_t e = 0; e < changes.size(); ++e) {
      const double change = std::clamp<double>(changes[e], -50, 50);
      square += evened_[e] * change * change;
      if (evened_[e] > 0) highest = std::max(highest, change);
    }
    share = std::min(share, longest_step / std::sqrt(square));
    // A step of x asks for the factor 1 + x, and in a tail exp x would go far beyond that.
    if (highest > 1) share = std::min(share, (1 + std::log(highest)) / highest);
    for (std::size_t k = 0; k < step.size(); ++k) coefficients[k] += share * step[k];
    // A pole's derivative has the mean square 1/2.
    return std::sqrt(square + poles / 2);
  }

 private:
  const Basis& basis_;
  const PlacedEvents& events_;
  std::vector<double> evened_;
};

/// Returns the relative statistical errors of the bins at reco level.
std::vector<double> bin_errors(const Basis& reco, const DenseMatrix& covariance,
                               std::span<const double> predicted) {
  std::vector<double> errors;
  for (std::size_t i = reco.first_bin(); errors.size() < reco.bins(); ++i) {
    const double deviation = std::sqrt(covariance(i, i));
    errors.push_back(deviation / std::max(predicted[i], deviation));
  }
  return errors;
}

/// Returns how far each whitened sum is a new one, from 0 to 1. The rest of its variance is what
/// making the covariance `regular` has added.
std::vector<double> filled_shares(const DenseMatrix& whitening, const DenseMatrix& regular,
                                  const DenseMatrix& covariance) {
  std::vector<double> filled(whitening.rows, 1);
  for (std::size_t i = 0; i < filled.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      filled[i] -= std::pow(whitening(i, j), 2) * (regular(j, j) - covariance(j, j));
  }
  return filled;
}

}  // namespace

/// The linear problem at the present coefficients, and what each step hands to the next.
struct WeightFit::Step {
  std::optional<Prior> prior;
  std::vector<double> first_variances;
  std::optional<Linearisation> here;
  std::optional<FilteredDerivatives> derivatives;
  DenseMatrix freedom;           ///< As for `FitPoint`.
  std::vector<double> gradient;  ///< The log likelihood's gradient.
  Evidence evidence;
};

DenseMatrix WeightFit::posterior(DenseMatrix precision) const {
  precision += prior_precision_;
  return Cholesky(std::move(precision)).inverse();
}

std::vector<double> WeightFit::pull(std::vector<double> coefficients) const {
  coefficients[0] = 0;
  return product(prior_precision_, coefficients);
}

void WeightFit::linearise(const FitPoint& point, std::span<const Nuisance> nuisances, Step& step) {
  const auto& here = step.here.emplace(point);
  floors_ = here.floors;
  const auto covariance = regular_covariance(here.covariance, floors_);
  const Cholesky noise(covariance);
  if (!step.prior) {
    step.prior.emplace(bases_.truth, point.comparison,
                       bin_errors(bases_.reco, covariance, here.predicted), nuisances.size());
    step.first_variances = step.prior->variances();
    step.prior->allow_poles(coefficients_);
  }
  Prior& prior = *step.prior;

  const auto whitening = noise.whitening();
  auto& derivatives = step.derivatives.emplace(
      here, whitening, filled_shares(whitening, covariance, here.covariance),
      dot(here.projector.values, here.covariance.values), prior.variances());
  add_nuisances(nuisances, point, here, noise, prior.variances(), derivatives, response_);

  residuals_ = minus(point.signal.sums, here.predicted);
  const auto left = noise.whiten(minus(residuals_, response_.linear(coefficients_)));
  summary_.chi2.push_back(dot(left, left));
  step.gradient = plus(product(derivatives.filtered, left), derivatives.correction);
  // The rate's size says nothing, and the tests against c = 0 are not about it.
  auto from_rate = coefficients_;
  from_rate[0] = 0;
  step.evidence.precision = gram(transposed(derivatives.filtered));
  step.evidence.linear = plus(product(step.evidence.precision, from_rate), step.gradient);
  prior.adapt(step.evidence);
  prior_precision_ = Cholesky(prior.covariance()).inverse();
  covariance_ = posterior(step.evidence.precision);
  summary_.fitted =
      static_cast<double>(covariance_.rows) - dot(covariance_.values, prior_precision_.values);
  weighted_derivatives_ = product(derivatives.filtered, whitening);
  gain_ = response_.actual(product(covariance_, weighted_derivatives_));
  auto moves = product(derivatives.filtered, transposed(noise.factor()));
  const auto variances = prior.variances();
  for (std::size_t k = 0; k < moves.rows; ++k) {
    const double width = std::sqrt(std::min(variances[k], 1.0));
    for (std::size_t i = 0; i < moves.columns; ++i) moves(k, i) *= width;
  }
  step.freedom = gram(moves);
}

WeightFit::WeightFit(const Bases& bases, const Comparison& comparison,
                     std::span<const Nuisance> nuisances, const Monitor& monitor)
    : bases_(bases),
      summary_{.sums = bases.reco.size()},
      response_(bases.reco.size(), bases.truth.size(), nuisances.size()),
      simulated_(sum_of(comparison.simulation.weights)) {
  monitor.progress({"fitting the weights"});
  const Signal signal(bases.reco, comparison);
  coefficients_ = first_guess(bases, comparison, signal);
  coefficients_.resize(bases.truth.size() + nuisances.size());
  const StepLimiter limiter(bases.truth, comparison);
  Step step{.freedom = DenseMatrix(summary_.sums, summary_.sums)};
  double share = 1;
  std::vector<double> last(coefficients_.size());
  for (int done = 0; done < min_steps || (done < max_steps && !summary_.is_converged); ++done) {
    monitor.stop_if_cancelled();
    monitor.progress({"fitting the weights", done});
    linearise({bases, comparison, signal, coefficients_, step.freedom}, nuisances, step);
    const auto slope = minus(step.gradient, pull(coefficients_));
    const auto change = product(covariance_, slope);
    // The covariance and the widths move with the coefficients, which can make steps overshoot.
    if (done >= min_steps && dot(last, slope) < 0) share = std::max(0.8 * share, 0.4);
    last = change;
    const auto before = coefficients_;
    const double length = limiter.move(coefficients_, response_.actual(change), share);
    residuals_ =
        minus(residuals_, product(step.here.value().derivatives, minus(coefficients_, before)));
    summary_.is_converged = dot(change, slope) < (length < short_step ? modest_step : small_step);
  }
  auto pulls = product(prior_precision_, product(step.prior.value().possible(), prior_precision_));
  pulls += prior_precision_;
  pull_root_ = Cholesky(std::move(pulls)).factor();
  summary_.significance = significance_of(step.evidence, step.first_variances);

  // With the filter applied only once, a step of `refit` never overshoots.
  careful_covariance_ = posterior(gram(transposed(step.derivatives.value().halfway)));
  // The last step aimed at these residuals, and has missed them by its square.
  if (summary_.is_converged) coefficients_ = refit(comparison, Data::observed).coefficients;
  residuals_ = minus(signal.sums, sums_of({bases.reco, *comparison.simulation.reco},
                                          reweighted(bases.truth, comparison, coefficients_)));
}

Misfit WeightFit::misfit(const Comparison& comparison) const {
  const auto weights = reweighted(bases_.truth, comparison, coefficients_);
  auto fitted = comparison;
  fitted.simulation.weights = weights;
  return misfit_of(bases_.reco, fitted, summary_.fitted, response_.whole(coefficients_));
}

WeightFit::Refit WeightFit::refit(const Comparison& comparison, Data data) const {
  // A variation's shift may be far below 1σ, while a test only counts in units of σ.
  const double tolerance = data == Data::expected ? 0.05 : 1e-3;
  Refit result{coefficients_};
  auto& coefficients = result.coefficients;
  coefficients[0] += std::log(simulated_ / sum_of(comparison.simulation.weights));
  auto signal = residuals(bases_.reco, comparison, {}).values;
  if (data == Data::observed) signal = minus(signal, residuals_);
  const StepLimiter limiter(bases_.truth, comparison);
  double size = INFINITY, share = 1;
  for (int done = 0; done < max_refit_steps && size > tolerance; ++done) {
    const auto moved = minus(coefficients, coefficients_);
    const auto predicted = sums_of({bases_.reco, *comparison.simulation.reco},
                                   reweighted(bases_.truth, comparison, coefficients));
    auto slope =
        product(weighted_derivatives_, minus(minus(signal, predicted), response_.linear(moved)));
    slope = minus(std::move(slope), pull(moved));
    const auto apparent = product(careful_covariance_, slope), change = response_.actual(apparent);
    const double last = std::exchange(size, dot(apparent, slope));
    if (size > 0.8 * last) share = std::max(0.6 * share, 0.1);
    // A step of less than 1σ in all is short for any term.
    if (size < 1) {
      for (std::size_t k = 0; k < change.size(); ++k) coefficients[k] += share * change[k];
    } else {
      limiter.move(coefficients, change, share);
    }
  }
  result.is_converged = size < 0.2;
  return result;
}

std::vector<double> WeightFit::shift_of(std::size_t nuisance) const {
  const auto row = covariance_.row(bases_.truth.size() + nuisance);
  return response_.actual(std::vector(row.begin(), row.end()));
}

DenseMatrix WeightFit::open() const {
  const std::size_t terms = bases_.truth.size(), sums = floors_.size();
  const auto of_prior = product(response_.actual(covariance_), pull_root_);
  DenseMatrix roots(covariance_.rows, terms + sums);
  for (std::size_t i = 0; i < roots.rows; ++i) {
    for (std::size_t k = 0; k < terms; ++k) roots(i, k) = of_prior(i, k);
    for (std::size_t k = 0; k < sums; ++k)
      roots(i, terms + k) = gain_(i, k) * std::sqrt(floors_[k]);
  }
  return roots;
}

std::vector<WeightFit::Change> WeightFit::changes() const {
  constexpr double min_significance = 3;
  std::vector<Change> all;
  for (const auto& group : std::span(bases_.truth.groups()).subspan(1)) {
    std::vector<std::size_t> own(group.size);
    std::iota(own.begin(), own.end(), group.first);
    const auto pulls = Cholesky(covariance_.part(own))
                           .whiten(std::vector(&coefficients_[group.first],
                                               &coefficients_[group.first] + group.size));
    const double significance = std::sqrt(dot(pulls, pulls));
    if (significance > min_significance) all.push_back({&group, significance});
  }
  std::ranges::sort(all, std::greater(), &Change::significance);
  return all;
}

}  // namespace unsmear
