#include "unsmear/measure/checks/measurement_validation.hpp"

#include "unsmear/stats/json_values.hpp"

namespace unsmear {
namespace {

Json ensemble_json(const Ensemble& e) {
  return {{"parameter", e.parameter},
          {"truth", e.truth},
          {"outcome", outcome_name(e.outcome)},
          {"events", e.events},
          {"pool_events", e.pool_events},
          {"reco_width", e.reco_width},
          {"hard_width", e.parton_width},
          {"bias", json_of(e.bias)},
          {"shift", json_of(e.shift)},
          {"training_error", json_of(e.training_error)},
          {"coverage_68", e.coverage_68},
          {"coverage_95", e.coverage_95},
          {"hard_coverage_68", e.parton_coverage_68},
          {"centred_coverage_68", json_of(e.centred_coverage)},
          {"hard_centred_coverage_68", e.parton_centred_coverage},
          {"level_68", e.level_68},
          {"level_95", e.level_95},
          {"wrong_sign", json_of(e.wrong_sign)},
          {"hard_wrong_sign", json_of(e.parton_wrong_sign)},
          {"values", e.values},
          {"reco", e.reco},
          {"hard", e.parton},
          {"sampled", e.sampled},
          {"reco_best", e.reco_best},
          {"hard_best", e.parton_best}};
}

}  // namespace

Json validation_json(const MeasurementValidation& validation) {
  Json json = checks_json(validation.verdict, validation.checks);
  json["ensembles"] = Json::array();
  for (const auto& ensemble : validation.ensembles) {
    json["ensembles"].push_back(ensemble_json(ensemble));
  }
  const auto& integration = validation.integration;
  json["integration"] = {{"precision", integration.precision},
                         {"flagged", integration.flagged},
                         {"errors", integration.errors},
                         {"points", integration.points},
                         {"effective_points", integration.effective_points}};
  json["transfer"] = validation_json(validation.transfer);
  json["unfolding"] = validation_json(validation.unfolding);
  return json;
}

}  // namespace unsmear
