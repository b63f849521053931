#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "unsmear/base/format.hpp"
#include "unsmear/measure/checks/measurement_validation.hpp"
#include "unsmear/stats/check.hpp"

namespace unsmear {
namespace {

constexpr double nominal_coverage = 0.6827;
/// A pool of fewer pseudo-experiments' worth of events would give the same few again and again.
constexpr double min_experiments = 3;

/// Checks the bias against the truth and against the parton-level fit, and the coverage.
std::vector<Check> ensemble_checks(const Ensemble& ensemble, bool widens) {
  const Check common{.subject = formatted("{} = {:g}", ensemble.parameter, ensemble.truth),
                     .events = ensemble.pool_events};
  const auto bias_check = [&](const char* kind, const char* from, Estimate offset) {
    const double sigma = ensemble.reco_width / 2;
    Check check = common;
    check.kind = kind;
    check.finding = formatted("the fit lies {:+.3g} ± {:.2g} from the {}, where σ is {:.3g}",
                              offset.value, offset.error, from, sigma);
    check.deviation = {offset.value / sigma, offset.error / sigma};
    check.unit = "σ";
    check.tolerance = bias_tolerance;
    check.reason = "added in quadrature, such a bias raises the uncertainty by under 5%";
    return check;
  };
  Check bias = bias_check("bias", "truth", ensemble.bias);
  bias.advice = "check that the simulation has the card's matrix element and cuts";
  bias.events = std::max(ensemble.parton_pool_events, ensemble.pool_events);
  Check shift = bias_check("shift", "parton-level fit", ensemble.shift);
  shift.advice = "train on more events";

  const double expected =
      widens ? std::min(ensemble.parton_centred_coverage, nominal_coverage) : nominal_coverage;
  const auto [found, error] = ensemble.centred_coverage;
  Check coverage = common;
  coverage.kind = "coverage";
  coverage.finding = formatted(
      "without the bias, the 68% interval covers in ({:.1f} ± {:.1f})% of the "
      "pseudo-experiments, in place of {:.1f}%",
      100 * found, 100 * error, 100 * expected);
  coverage.advice = "the intervals are too short";
  coverage.deviation = {std::max(expected - found, 0.0), error};
  coverage.excluded = std::max(expected - found + confidence_errors * error, 0.0);
  coverage.unit = "%";
  coverage.tolerance = coverage_tolerance;
  coverage.reason = "an interval that is a tenth too short loses this much";

  std::vector checks{bias, shift, coverage};
  const double needed = min_experiments * static_cast<double>(ensemble.events);
  for (auto& check : checks) {
    if (ensemble.pool_events >= needed) break;
    check.is_possible = false;
    check.finding = "pseudo-experiments need three times their size in integrated events";
    check.events = ensemble.pool_events;
    check.events_needed = needed;
  }
  return checks;
}

Check flagged_check(const IntegrationDiagnostics& integration) {
  const auto flagged = static_cast<double>(integration.flagged);
  const double events = flagged + static_cast<double>(integration.errors.size());
  Check check{
      .kind = "integration",
      .finding = formatted("{:.0f} of {:.0f} events are left out of the fit", flagged, events),
      .deviation = {flagged / events},
      .unit = "%",
      .tolerance = max_flagged,
      .reason = "the likelihood's normalisation still counts them, so they are misplaced events",
      .events = events};
  // A handful may be chance.
  if (constexpr double handful = 5; flagged <= handful && flagged > max_flagged * events) {
    check.is_possible = false;
    check.events_needed = handful / max_flagged;
  }
  return check;
}

/// Returns half the summed differences between the two histograms, over their sum. Noise alone
/// would add to every difference, so each has its error taken off in quadrature.
Estimate misplaced_share(const Closure& closure) {
  const double total = std::accumulate(closure.truth.begin(), closure.truth.end(), 0.0);
  // That of `Closure::deviations`, whose last bin is for undefined values.
  const double min_share = 0.5 / static_cast<double>(closure.cuts.size() + 1);
  double sum = 0, variance = 0;
  for (std::size_t bin = 0; bin < closure.deviations.size(); ++bin) {
    const double share = std::max(closure.truth[bin] / total, min_share);
    const auto [value, error] = closure.deviations[bin];
    sum += share * std::sqrt(std::max(value * value - error * error, 0.0));
    variance += std::pow(share * error, 2);
  }
  return {sum / 2, std::sqrt(variance) / 2};
}

/// Checks the closure and the calibration of one observable. `check` has what they have in common.
std::array<Check, 2> transfer_checks(Check check, const ObservableResult& result) {
  check.unit = "%";
  check.reason =
      "if all misplaced events pulled one way, they would bias a pseudo-experiment by the "
      "tolerance of the bias";
  check.advice = "train on more events";
  check.finding = "it is defined in too few events";
  check.is_possible = false;
  Check closure = check, calibration = check;
  closure.kind = "transfer closure";
  calibration.kind = "transfer calibration";
  if (!result.closure) return {closure, calibration};

  const auto& truth = result.closure->truth;
  const Estimate worst = result.closure->deviations[result.closure->worst_bin];
  closure.is_possible = true;
  closure.deviation = misplaced_share(*result.closure);
  closure.p_value = result.closure->p_value;
  closure.finding = formatted(
      "({:.1f} ± {:.1f})% of the events are in another bin; the worst is off by {:+.0f}% ± {:.0f}%",
      100 * closure.deviation.value, 100 * closure.deviation.error, 100 * worst.value,
      100 * worst.error);
  if (!result.calibration) return {closure, calibration};

  // The last bin holds the events that lack the observable, and those have no rank.
  const double ranked = 1 - truth.back() / std::accumulate(truth.begin(), truth.end(), 0.0);
  auto offsets = result.calibration->fractions;
  for (std::size_t j = 0; j < offsets.size(); ++j) {
    offsets[j] = {ranked * (offsets[j].value - result.calibration->quantiles[j]),
                  ranked * offsets[j].error};
  }
  calibration.is_possible = true;
  calibration.set_bins(offsets);
  calibration.p_value = result.calibration->p_value;
  calibration.finding = formatted(
      "({:.1f} ± {:.1f})% of the events lie on the wrong side of a quantile of their samples",
      100 * std::abs(calibration.deviation.value), 100 * calibration.deviation.error);
  return {closure, calibration};
}

}  // namespace

double misplaced_tolerance(std::size_t events) {
  return bias_tolerance / std::sqrt(std::max(static_cast<double>(events), 100.0));
}

void judge(MeasurementValidation& validation) {
  auto& checks = validation.checks = {};
  const auto& ensembles = validation.ensembles;
  const bool has_one_parameter = std::ranges::all_of(
      ensembles, [&](const Ensemble& own) { return own.parameter == ensembles[0].parameter; });
  std::vector<std::size_t> starts{0};
  for (const auto& ensemble : ensembles) {
    std::ranges::copy(ensemble_checks(ensemble, has_one_parameter), std::back_inserter(checks));
    starts.push_back(checks.size());
  }
  checks.push_back(flagged_check(validation.integration));

  Validation& transfer = validation.transfer;
  const std::size_t first_of_transfer = checks.size();
  const double tolerance = misplaced_tolerance(ensembles.empty() ? 0 : ensembles[0].events);
  for (const auto& region : transfer.regions) {
    for (std::size_t i = 0; i < region.observables.size(); ++i) {
      const ObservableResult& result = region.observables[i];
      // An object that hardly any event has cannot misplace many, so it need not be judged.
      const Check common{.subject = transfer.observables[i].name,
                         .slice = region.name,
                         .tolerance = tolerance,
                         .events = region.effective_events,
                         .is_required = region.name.empty() && result.calibration.has_value()};
      for (Check check : transfer_checks(common, result)) {
        // The slices repeat one question on fewer events, and noise raises the largest answer.
        if (!region.name.empty())
          check.trials *= (transfer.regions.size() - 1) * region.observables.size();
        checks.push_back(std::move(check));
      }
    }
  }
  transfer.checks = {checks.begin() + static_cast<std::ptrdiff_t>(first_of_transfer), checks.end()};
  transfer.verdict = judge(transfer.checks);
  validation.verdict = judge(checks);

  for (std::size_t i = 0; i < ensembles.size(); ++i) {
    validation.ensembles[i].outcome =
        outcome_of(std::span(checks).subspan(starts[i], starts[i + 1] - starts[i]));
  }
  std::size_t next = first_of_transfer;
  for (auto& region : transfer.regions) {
    for (auto& result : region.observables) {
      result.closure_outcome = checks[next++].outcome;
      result.calibration_outcome = checks[next++].outcome;
    }
  }
}

}  // namespace unsmear
