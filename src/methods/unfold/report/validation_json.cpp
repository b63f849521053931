#include "unsmear/stats/json_values.hpp"
#include "unsmear/unfold/checks/validation.hpp"
#include "unsmear/unfold/report/assignment_section.hpp"

namespace unsmear {

// The templates of json_values.hpp would not find these in an unnamed namespace.

static Json json_of(const Histogram& histogram) {
  return {{"contents", histogram.contents},
          {"errors", histogram.errors},
          {"underflow", histogram.underflow},
          {"overflow", histogram.overflow},
          {"undefined", histogram.undefined}};
}

static Json json_of(const Histogram2D& histogram) {
  return {{"x_edges", histogram.x_edges},
          {"y_edges", histogram.y_edges},
          {"contents", histogram.contents},
          {"correlation", json_of(histogram.correlation())}};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(ObservableInfo, name, expression, unit, from_card)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(VerdictRules, closure_tolerance,
                                                  calibration_tolerance, auc_tolerance,
                                                  region_tolerance, outlier_tolerance,
                                                  stray_tolerance, closure_bins, events_per_bin,
                                                  minimum_events)

namespace {

Json closure_json(const ObservableResult& result) {
  Json json = {{"outcome", outcome_name(result.closure_outcome)}};
  if (const auto& closure = result.closure) {
    json.update({{"chi2_per_bin", closure->chi2_per_bin()},
                 {"chi2", closure->chi2},
                 {"degrees_of_freedom", closure->degrees_of_freedom},
                 {"p_value", closure->p_value},
                 {"largest_deviation", json_of(closure->deviations[closure->worst_bin])},
                 {"cuts", closure->cuts},
                 {"truth", closure->truth},
                 {"unfolded", closure->unfolded},
                 {"deviations", json_of(closure->deviations)}});
  }
  return json;
}

Json calibration_json(const ObservableResult& result) {
  Json json = {{"outcome", outcome_name(result.calibration_outcome)}};
  if (const auto& calibration = result.calibration) {
    json.update({{"distance", json_of(calibration->distance)},
                 {"p_value", calibration->p_value},
                 {"quantiles", calibration->quantiles},
                 {"fractions", json_of(calibration->fractions)}});
  }
  return json;
}

Json region_json(const RegionResult& region, const std::vector<ObservableInfo>& observables) {
  Json results = Json::array();
  for (std::size_t i = 0; i < observables.size(); ++i) {
    const auto& result = region.observables[i];
    results.push_back(
        {{"name", observables[i].name},
         {"closure", closure_json(result)},
         {"calibration", calibration_json(result)},
         {"crps", json_of(result.crps)},
         {"quantiles", {{"truth", result.truth_quantiles}, {"unfolded", result.sample_quantiles}}},
         {"histograms",
          {{"edges", result.edges},
           {"truth", json_of(result.truth)},
           {"reco", json_of(result.reco)},
           {"unfolded", json_of(result.unfolded.histogram)},
           {"training_band", result.training_band.empty() ? Json() : json_of(result.training_band)},
           {"ratio", json_of(result.unfolded.ratio)}}}});
  }
  return {{"name", region.name},
          {"expression", region.expression},
          {"events", region.events},
          {"sum_of_weights", region.sum_of_weights},
          {"effective_events", region.effective_events},
          {"observables", std::move(results)}};
}

Json classifier_json(const ClassifierResult& classifier) {
  Json json = {{"outcome", outcome_name(classifier.outcome)}, {"events", classifier.events}};
  if (const auto& roc = classifier.roc) {
    json.update({{"auc", json_of(roc->auc)},
                 {"p_value", roc->p_value},
                 {"false_positive_rate", roc->false_positive_rate},
                 {"true_positive_rate", roc->true_positive_rate}});
  }
  return json;
}

}  // namespace

Json validation_json(const Validation& validation) {
  const auto name = [&](std::size_t i) { return validation.observables[i].name; };
  Json json = checks_json(validation.verdict, validation.checks);
  json.update(
      {{"rules", {{"false_alarm_rate", false_alarm_rate}}},
       {"samples_per_event", validation.samples_per_event},
       {"invalid_weights", validation.invalid_weights},
       {"observables", validation.observables},
       {"classifier", validation.classifier ? classifier_json(*validation.classifier) : Json()},
       {"assignment", validation.assignment ? assignment_json(*validation.assignment) : Json()},
       {"regions", Json::array()},
       {"pairs", Json::array()},
       {"responses", Json::array()},
       {"examples", Json::array()}});
  json["rules"].update(verdict_rules);
  if (const auto& tests = validation.neighbours) {
    json["neighbours"] = {{"coverage", json_of(tests->coverage)},
                          {"copies", json_of(tests->copies)}};
  }
  for (const auto& region : validation.regions) {
    json["regions"].push_back(region_json(region, validation.observables));
  }
  for (const auto& pair : validation.pairs) {
    json["pairs"].push_back({{"x", name(pair.x)},
                             {"y", name(pair.y)},
                             {"truth", json_of(pair.truth)},
                             {"unfolded", json_of(pair.unfolded)}});
  }
  for (const auto& response : validation.responses) {
    json["responses"].push_back(
        {{"observable", name(response.observable)}, {"histogram", json_of(response.histogram)}});
  }
  for (const auto& example : validation.examples) {
    json["examples"].push_back({{"row", example.row},
                                {"observable", name(example.observable)},
                                {"truth", json_of(example.truth)},
                                {"reco", json_of(example.reco)},
                                {"edges", example.edges},
                                {"samples", json_of(example.samples)},
                                {"abc", json_of(example.abc)}});
  }
  return json;
}

}  // namespace unsmear
