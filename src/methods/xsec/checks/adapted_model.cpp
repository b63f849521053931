#include "unsmear/xsec/checks/adapted_model.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

Check shape_check(std::span<const AdaptedModel::Observable> observables) {
  Check check{.kind = "closure",
              .advice = "simulate more events or ones nearer to the data, and train on those",
              .unit = "%",
              .tolerance = AdaptedModel::closure_tolerance,
              .reason = "`report` asks the same of a model",
              .must_exclude = INFINITY,
              .is_required = false};
  std::vector<Estimate> bins;
  std::vector<const std::string*> names;
  for (const auto& own : observables) {
    bins.insert(bins.end(), own.deviations.begin(), own.deviations.end());
    names.resize(bins.size(), &own.name);
  }
  check.subject = *names[check.set_bins(bins)];
  check.finding = formatted(
      "on the reweighted simulation the worst of {} unfolded bins is off by {:+.0f}% ± {:.1f}%",
      bins.size(), 100 * check.deviation.value, 100 * check.deviation.error);
  return check;
}

}  // namespace

void judge(AdaptedModel& result) {
  result.checks = checks_of(result.adaptation);
  const auto& worst = *std::ranges::max_element(result.observables, {}, [](const auto& observable) {
    return std::abs(observable.misplaced);
  });
  // A share near 1/2 has at most the variance 1 / 4N.
  const double pull = 2 * std::abs(worst.misplaced) * std::sqrt(result.adaptation.effective_events);
  result.checks.push_back(
      {.kind = "bias",
       .subject = worst.name,
       .finding = formatted("on the reweighted simulation the unfolded median is {:.5g} and the "
                            "true one {:.5g}, with {:.1f}% of the events between them",
                            worst.closure.median, worst.reweighted.median,
                            100 * std::abs(worst.misplaced)),
       .advice = "simulate more events, or ones nearer to the data",
       .deviation = {worst.misplaced},
       .unit = "%",
       .p_value = std::min(
           1.0, static_cast<double>(result.observables.size()) * std::erfc(pull / std::sqrt(2))),
       .tolerance = AdaptedModel::bias_tolerance});
  result.checks.push_back(shape_check(result.observables));
  result.verdict = judge(result.checks);
}

std::string summary_text(const AdaptedModel& result) {
  std::string text =
      result.is_changed ? "" : "Data and simulation agree, so the model is left as it is.\n";
  text += formatted("{:<16}{:>12}{:>12}{:>12}{:>12}{:>12}\n", "median of", "simulation",
                    "reweighted", "data before", "data after", "bias left");
  for (const auto& own : result.observables) {
    if (!own.is_shown) continue;
    text += formatted("{:<16}{:>12.5g}{:>12.5g}{:>12.5g}{:>12.5g}{:>+12.2g}\n", own.name,
                      own.simulated.median, own.reweighted.median, own.before.median,
                      own.after.median, own.closure.median - own.reweighted.median);
  }
  return text + result.verdict.summary + "\n";
}

Json adapted_model_json(const AdaptedModel& result) {
  Json json = checks_json(result.verdict, result.checks);
  json["changed"] = result.is_changed;
  json["adaptation"] = adaptation_json(result.adaptation);
  for (const auto& [significance, spread, medians] : result.rounds) {
    json["rounds"].push_back(
        {{"significance", significance}, {"spread", spread}, {"medians", medians}});
  }
  for (const auto& own : result.observables) {
    Json entry{{"name", own.name},
               {"expression", own.expression},
               {"unit", own.unit},
               {"edges", own.edges},
               {"misplaced", own.misplaced}};
    for (const auto& [key, distribution] : {std::pair{"simulated", &own.simulated},
                                            {"reweighted", &own.reweighted},
                                            {"before", &own.before},
                                            {"after", &own.after},
                                            {"closure", &own.closure}}) {
      entry[key] = {{"median", distribution->median}, {"shares", distribution->shares}};
    }
    json["observables"].push_back(entry);
  }
  return json;
}

}  // namespace unsmear
