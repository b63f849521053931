#include "unsmear/validate/tagger_validation.hpp"

#include <algorithm>

#include "unsmear/base/format.hpp"
#include "unsmear/validate/json_values.hpp"
#include "unsmear/validate/printable.hpp"

namespace unsmear {
namespace {

double severity(const Sculpting& sculpting, std::optional<double> tolerance) {
  return sculpting.excess() / tolerance_of(sculpting, tolerance);
}

Verdict verdict_of(const TaggerResult& tagger, const TaggerValidation& validation) {
  const auto& cut = tagger.cut;
  const auto where = formatted("at {:g}% signal efficiency", 100 * validation.efficiency);
  if (tagger.outcome == CheckOutcome::not_enough_events) {
    return {.summary = formatted(
                "No verdict: {}, only {:.0f} effective background events are on one side of the "
                "cut; add events, or change tagger.efficiency",
                where, cut.events),
            .skipped = 1};
  }
  const std::size_t worst = worst_spectrum(cut, validation.tolerance);
  const Sculpting& own = cut.sculpting[worst];
  const auto name = printable(validation.spectra[worst].name, 60);
  const bool failed = tagger.outcome == CheckOutcome::failed;
  const bool tolerated = tagger.outcome == CheckOutcome::tolerated;
  Verdict verdict{.passed = !failed, .checks = 1, .tolerated = tolerated ? 1U : 0U};
  verdict.summary = formatted(
      "{}: {} the rejection is {:.1f} ± {:.1f}, and the background's {} is {} (JSD {:.4f} ± "
      "{:.4f}, {:.1f} times that of a random cut)",
      failed ? "Failed" : "Passed", where, cut.rejection().value, cut.rejection().error, name,
      failed      ? "sculpted"
      : tolerated ? "changed beyond the tolerance, but not significantly"
                  : "kept within the tolerance",
      own.jsd.value, own.jsd.error, own.ratio());
  if (failed) {
    verdict.failures.push_back(
        {"sculpting", name, "", verdict.summary, severity(own, validation.tolerance)});
  }
  return verdict;
}

Json cut_json(const CutResult& cut, CheckOutcome outcome, const TaggerValidation& validation) {
  Json json;
  json["score"] = cut.score;
  json["outcome"] = outcome_name(outcome);
  json["signal_efficiency"] = json_of(cut.signal);
  json["background_efficiency"] = json_of(cut.background);
  json["rejection"] = cut.background.value > 0 ? json_of(cut.rejection()) : Json();
  for (std::size_t s = 0; s < cut.sculpting.size(); ++s) {
    const auto& own = cut.sculpting[s];
    Json& entry = json["spectra"][validation.spectra[s].name];
    entry["jsd"] = json_of(own.jsd);
    entry["random_cut"] = json_of(own.chance);
    entry["sculpting"] = own.ratio();
    entry["tolerance"] = tolerance_of(own, validation.tolerance);
    entry["passing"] = json_of(own.passing);
    entry["efficiency"] = json_of(own.efficiency);
  }
  return json;
}

Json tagger_json(const TaggerResult& tagger, const TaggerValidation& validation) {
  Json json;
  json["name"] = tagger.name;
  json["method"] = tagger.method;
  json["lambda"] = json_of(tagger.lambda);
  json["summary"] = tagger.verdict.summary;
  json["auc"] = json_of(tagger.auc);
  json["cut"] = cut_json(tagger.cut, tagger.outcome, validation);
  for (std::size_t s = 0; s < tagger.dependence.size(); ++s) {
    Json& entry = json["correlations"][validation.spectra[s].name];
    entry["pearson"] = json_of(tagger.dependence[s].pearson);
    entry["distance"] = tagger.dependence[s].distance;
    entry["distance_by_chance"] = tagger.dependence[s].distance_by_chance;
  }
  for (const auto& [percent, cut, outcome] : tagger.working_points) {
    json["working_points"][std::to_string(percent)] = cut_json(cut, outcome, validation);
  }
  json["roc"]["signal"] = tagger.roc_signal;
  json["roc"]["background"] = tagger.roc_background;
  return json;
}

}  // namespace

double tolerance_of(const Sculpting& sculpting, std::optional<double> tolerance) {
  return tolerance.value_or(std::max(sculpting.chance.value, 1e-3));
}

std::size_t worst_spectrum(const CutResult& cut, std::optional<double> tolerance) {
  return std::ranges::max_element(cut.sculpting, {},
                                  [&](const auto& own) { return severity(own, tolerance); }) -
         cut.sculpting.begin();
}

CheckOutcome outcome_of(const CutResult& cut, std::optional<double> tolerance) {
  if (cut.events < fewest_passing) return CheckOutcome::not_enough_events;
  auto outcome = CheckOutcome::passed;
  for (const auto& own : cut.sculpting) {
    const double beyond = own.excess() - tolerance_of(own, tolerance);
    if (beyond > sculpting_margin * own.jsd.error) return CheckOutcome::failed;
    if (beyond > 0) outcome = CheckOutcome::tolerated;
  }
  return outcome;
}

const TaggerResult& best_tagger(const TaggerValidation& validation, std::string_view method) {
  return *std::ranges::max_element(validation.taggers, {}, [&](const TaggerResult& tagger) {
    const auto& cut = tagger.cut;
    const bool passed = tagger.outcome == CheckOutcome::passed;
    const auto& worst = cut.sculpting[worst_spectrum(cut, validation.tolerance)];
    return std::tuple(method.empty() || tagger.method == method, passed,
                      tagger.outcome != CheckOutcome::not_enough_events,
                      passed ? cut.rejection().value : -severity(worst, validation.tolerance));
  });
}

std::string rejection_name(double efficiency) { return formatted("R{:g}", 100 * efficiency); }

void judge(TaggerValidation& validation) {
  for (auto& tagger : validation.taggers) {
    tagger.outcome = outcome_of(tagger.cut, validation.tolerance);
    for (auto& point : tagger.working_points) {
      point.outcome = outcome_of(point.cut, validation.tolerance);
    }
    tagger.verdict = verdict_of(tagger, validation);
  }
  const TaggerResult chosen =
      validation.is_scan ? best_tagger(validation) : validation.taggers.front();
  validation.verdict = chosen.verdict;
  if (validation.is_scan) {
    validation.verdict.summary =
        formatted("The best is {}. {}", chosen.name, chosen.verdict.summary);
  }
}

Json validation_json(const TaggerValidation& validation) {
  Json json;
  json["verdict"]["passed"] = validation.verdict.passed;
  json["verdict"]["summary"] = validation.verdict.summary;
  json["efficiency"] = validation.efficiency;
  for (const auto& [name, expression, edges, is_close_up, signal, background, ceiling] :
       validation.spectra) {
    Json& entry = json["spectra"][name];
    entry["edges"] = edges;
    entry["signal"] = signal;
    entry["background"] = background;
    for (const auto& [rejection, jsd] : ceiling) {
      entry["random_cuts"].push_back({{"rejection", rejection}, {"jsd", json_of(jsd)}});
    }
  }
  for (const auto& tagger : validation.taggers) {
    json["taggers"].push_back(tagger_json(tagger, validation));
  }
  return json;
}

}  // namespace unsmear
