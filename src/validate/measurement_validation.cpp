#include "unsmear/validate/measurement_validation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/validate/json_values.hpp"
#include "unsmear/validate/printable.hpp"

namespace unsmear {
namespace {

void judge_ensemble(Ensemble& ensemble, Verdict& verdict) {
  const double used = static_cast<double>(ensemble.events) / ensemble.pool_events;
  if (used > 1.0 / 3) {
    ++verdict.skipped;
    return;
  }
  ++verdict.checks;
  ensemble.outcome = CheckOutcome::passed;
  const auto fail = [&](const char* check, const std::string& how, double severity) {
    ensemble.outcome = CheckOutcome::failed;
    verdict.failures.push_back(
        {check, ensemble.parameter, "",
         formatted("at {} = {:g} {}", printable(ensemble.parameter, 40), ensemble.truth, how),
         severity});
  };
  const double tolerance = bias_tolerance * ensemble.reco_width / 2;
  for (const auto& [what, estimate] :
       {std::pair{"truth", ensemble.bias}, {"hard-level fit", ensemble.shift}}) {
    if (std::abs(estimate.value) - 3.0 * estimate.error <= tolerance) continue;
    fail("bias",
         formatted("the fit lies {:+.3g} ± {:.2g} from the {} (tolerance {:.2g})", estimate.value,
                   estimate.error, what, tolerance),
         std::abs(estimate.value) / tolerance);
  }
  // A pool that is off by z of its standard deviations loses a coverage of 0.24 z² × `used`.
  const double lowest = least_coverage - std::max(0.68 - ensemble.hard_coverage_68, 0.0) -
                        0.24 * std::pow(3.0, 2) * used;
  if (ensemble.coverage_68 < lowest) {
    fail("coverage",
         formatted("the 68% interval holds the truth in {:.0f}% of the pseudo-experiments",
                   100 * ensemble.coverage_68),
         (0.68 - ensemble.coverage_68) / (0.68 - least_coverage));
  }
}

Json ensemble_json(const Ensemble& e) {
  return {{"parameter", e.parameter},
          {"truth", e.truth},
          {"outcome", outcome_name(e.outcome)},
          {"events", e.events},
          {"pool_events", e.pool_events},
          {"reco_width", e.reco_width},
          {"hard_width", e.hard_width},
          {"bias", json_of(e.bias)},
          {"shift", json_of(e.shift)},
          {"training_error", json_of(e.training_error)},
          {"coverage_68", e.coverage_68},
          {"coverage_95", e.coverage_95},
          {"hard_coverage_68", e.hard_coverage_68},
          {"level_68", e.level_68},
          {"level_95", e.level_95},
          {"wrong_sign", json_of(e.wrong_sign)},
          {"hard_wrong_sign", json_of(e.hard_wrong_sign)},
          {"values", e.values},
          {"reco", e.reco},
          {"hard", e.hard},
          {"sampled", e.sampled},
          {"reco_best", e.reco_best},
          {"hard_best", e.hard_best}};
}

}  // namespace

void judge(MeasurementValidation& validation) {
  Verdict& verdict = validation.verdict = {};
  for (auto& ensemble : validation.ensembles) judge_ensemble(ensemble, verdict);
  const auto& integration = validation.integration;
  const double flagged = static_cast<double>(integration.flagged) /
                         static_cast<double>(integration.flagged + integration.errors.size());
  if (flagged > most_flagged && integration.flagged > 5) {
    verdict.failures.push_back(
        {.check = "integration",
         .message = formatted("{:.1f}% of the events are left out of the fit (tolerance {:g}%)",
                              100 * flagged, 100 * most_flagged),
         .severity = flagged / most_flagged});
  }
  for (auto failure : validation.transfer.verdict.failures) {
    failure.message = "the transfer's " + failure.message;
    verdict.failures.push_back(failure);
  }
  std::ranges::stable_sort(verdict.failures, std::greater(), &FailedCheck::severity);

  verdict.passed = verdict.failures.empty() && verdict.checks > 0;
  if (!verdict.failures.empty()) {
    verdict.summary = formatted("Failed {} of its checks; the worst: {}", verdict.failures.size(),
                                verdict.failures[0].message);
  } else if (verdict.passed) {
    verdict.summary = formatted(
        "Passed: the fit is unbiased and covers at {} of {} true values{}; {} of the transfer's {} "
        "checks show a significant but tolerated deviation",
        verdict.checks, validation.ensembles.size(),
        verdict.skipped > 0 ? " (the others have too few events)" : "",
        validation.transfer.verdict.tolerated, validation.transfer.verdict.checks);
  } else {
    verdict.summary = "No verdict: pseudo-experiments need three times their size in events";
  }
}

Json validation_json(const MeasurementValidation& validation) {
  Json failures = Json::array(), ensembles = Json::array();
  for (const auto& failure : validation.verdict.failures) {
    failures.push_back({{"check", failure.check}, {"message", failure.message}});
  }
  for (const auto& ensemble : validation.ensembles) ensembles.push_back(ensemble_json(ensemble));
  const auto& integration = validation.integration;
  return {{"verdict",
           {{"passed", validation.verdict.passed},
            {"summary", validation.verdict.summary},
            {"failures", failures}}},
          {"ensembles", ensembles},
          {"integration",
           {{"precision", integration.precision},
            {"flagged", integration.flagged},
            {"errors", integration.errors},
            {"points", integration.points},
            {"effective_points", integration.effective_points}}},
          {"transfer", validation_json(validation.transfer)},
          {"unfolding", validation_json(validation.unfolding)}};
}

}  // namespace unsmear
