#include "unsmear/validate/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/validate/printable.hpp"
#include "unsmear/validate/validation.hpp"

namespace unsmear {
namespace {

constexpr std::size_t longest_name = 40;

void count_checks(Validation& validation) {
  auto& verdict = validation.verdict;
  const auto count = [&](bool made) { ++(made ? verdict.checks : verdict.skipped); };
  for (const auto& region : validation.regions) {
    for (const auto& result : region.observables) {
      count(result.closure.has_value());
      count(result.calibration.has_value());
    }
  }
  if (validation.classifier) count(validation.classifier->roc.has_value());
  if (validation.neighbours) verdict.checks += validation.neighbours->copies ? 2 : 1;
  verdict.p_threshold = validation.rules.false_alarm_rate /
                        static_cast<double>(std::max<std::size_t>(verdict.checks, 1));
}

CheckOutcome decide(Verdict& verdict, double p_value, bool beyond_tolerance) {
  if (p_value >= verdict.p_threshold) return CheckOutcome::passed;
  if (beyond_tolerance) return CheckOutcome::failed;
  ++verdict.tolerated;
  return CheckOutcome::tolerated;
}

/// What is left of a deviation after allowing for noise.
double certain_part(double deviation, double error, const VerdictRules& rules) {
  return std::abs(deviation) - rules.noise_margin * error;
}

std::string describe_bin(const Closure& closure, std::size_t bin, const std::string& unit) {
  const auto& cuts = closure.cuts;
  const std::string suffix = unit.empty() ? "" : " " + printable(unit, longest_name);
  if (bin > cuts.size()) return "the bin of undefined values";
  if (cuts.empty()) return "the bin of defined values";
  if (bin == 0) return formatted("the bin below {:.4g}{}", cuts.front(), suffix);
  if (bin == cuts.size()) return formatted("the bin above {:.4g}{}", cuts.back(), suffix);
  return formatted("the bin from {:.4g} to {:.4g}{}", cuts[bin - 1], cuts[bin], suffix);
}

void judge_observable(Validation& validation, std::size_t region, std::size_t observable) {
  auto& verdict = validation.verdict;
  const auto& rules = validation.rules;
  const auto& info = validation.observables[observable];
  const auto& slice = validation.regions[region].name;
  auto& result = validation.regions[region].observables[observable];
  const auto fail = [&](const std::string& check, const std::string& how, double severity) {
    const auto where =
        region == 0 ? "the full phase space" : "slice " + printable(slice, longest_name);
    verdict.failures.push_back(
        {check, info.name, slice,
         formatted("{} of {} in {}: {}", check, printable(info.name, longest_name), where, how),
         severity});
  };

  if (const auto& closure = result.closure) {
    const auto certain = [&](Estimate bin) { return certain_part(bin.value, bin.error, rules); };
    const auto worst = std::ranges::max_element(closure->deviations, {}, certain);
    result.closure_outcome =
        decide(verdict, closure->p_value, certain(*worst) > rules.closure_tolerance);
    if (result.closure_outcome == CheckOutcome::failed) {
      fail("closure",
           formatted("{} is off by {:+.0f}% ± {:.1f}% (tolerance {:g}%)",
                     describe_bin(*closure, worst - closure->deviations.begin(), info.unit),
                     100 * worst->value, 100 * worst->error, 100 * rules.closure_tolerance),
           std::abs(worst->value) / rules.closure_tolerance);
    }
  }
  if (const auto& calibration = result.calibration) {
    const auto [distance, error] = calibration->distance;
    result.calibration_outcome =
        decide(verdict, calibration->p_value,
               certain_part(distance, error, rules) > rules.calibration_tolerance);
    if (result.calibration_outcome == CheckOutcome::failed) {
      fail("calibration",
           formatted("{:.3f} ± {:.3f} from the diagonal (tolerance {:g})", distance, error,
                     rules.calibration_tolerance),
           distance / rules.calibration_tolerance);
    }
  }
}

void judge_classifier(Validation& validation) {
  if (!validation.classifier || !validation.classifier->roc) return;
  const auto& roc = *validation.classifier->roc;
  const double tolerance = validation.rules.auc_tolerance;
  // On unseen events an AUC far below 1/2 tells the samples from the truth just as well.
  const double severity = std::abs(roc.auc.value - 0.5) / (tolerance - 0.5);
  validation.classifier->outcome = decide(validation.verdict, roc.p_value, severity > 1);
  if (validation.classifier->outcome != CheckOutcome::failed) return;
  validation.verdict.failures.push_back(
      {.check = "classifier",
       .message = formatted("a classifier tells the samples from the truth: AUC {:.3f} ± {:.3f} "
                            "(tolerance {:g})",
                            roc.auc.value, roc.auc.error, tolerance),
       .severity = severity});
}

void judge_neighbours(Validation& validation) {
  if (!validation.neighbours) return;
  using Tests = NeighbourTests;
  const auto& [coverage, copies] = *validation.neighbours;
  const double margin = validation.rules.noise_margin;
  if (coverage.value + margin * coverage.error < Tests::least_coverage) {
    validation.verdict.failures.push_back(
        {.check = "neighbours",
         .message = formatted("mode collapse: only {:.0f}% of the held-out events have a "
                              "generated one nearby, in place of {:.0f}%",
                              100 * coverage.value, 100 * Tests::exact_coverage),
         .severity = (Tests::exact_coverage - coverage.value) /
                     (Tests::exact_coverage - Tests::least_coverage)});
  }
  if (copies && copies->value - margin * copies->error > Tests::most_copies) {
    validation.verdict.failures.push_back(
        {.check = "neighbours",
         .message = formatted("copies: {:.1f}% of the generated events lie very near a training "
                              "event, in place of {:g}%",
                              100 * copies->value, 100 * Tests::exact_copies),
         .severity = copies->value / Tests::most_copies});
  }
}

void conclude(Validation& validation) {
  auto& verdict = validation.verdict;
  if (!verdict.failures.empty()) {
    verdict.summary = formatted("Failed {} of {} checks; the worst: {}", verdict.failures.size(),
                                verdict.checks, verdict.failures.front().message);
    return;
  }
  if (validation.observables.empty()) {
    verdict.summary = "No verdict: there is no observable to check";
    return;
  }
  for (std::size_t i = 0; i < validation.observables.size(); ++i) {
    const auto& result = validation.regions.front().observables[i];
    if (result.closure && result.calibration) continue;
    verdict.summary = formatted(
        "No verdict: not enough events to check {}, which takes {:g} effective events in which it "
        "is defined",
        printable(validation.observables[i].name, longest_name), validation.rules.minimum_events);
    return;
  }
  verdict.passed = true;
  verdict.summary = formatted("Passed {} checks", verdict.checks);
  if (verdict.tolerated > 0) {
    verdict.summary +=
        formatted(", {} with a significant but tolerated deviation", verdict.tolerated);
  }
  if (verdict.skipped > 0) {
    verdict.summary += formatted("; not enough events for {} more", verdict.skipped);
  }
  if (!validation.classifier || !validation.classifier->roc) {
    verdict.summary += "; no classifier test was made";
  }
}

}  // namespace

void judge(Validation& validation) {
  validation.verdict = {};
  count_checks(validation);
  for (std::size_t region = 0; region < validation.regions.size(); ++region) {
    for (std::size_t i = 0; i < validation.observables.size(); ++i) {
      judge_observable(validation, region, i);
    }
  }
  judge_classifier(validation);
  judge_neighbours(validation);
  std::ranges::stable_sort(validation.verdict.failures, std::greater(), &FailedCheck::severity);
  conclude(validation);
}

}  // namespace unsmear
