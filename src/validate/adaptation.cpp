#include "unsmear/validate/adaptation.hpp"

#include "unsmear/base/format.hpp"
#include "unsmear/validate/json_values.hpp"

namespace unsmear {

std::vector<Check> checks_of(const Adaptation& adaptation) {
  const auto& [steps, moments, is_converged] = adaptation.convergence;
  std::vector checks{
      condition_check("convergence", is_converged,
                      formatted("the reweighting {}; χ² went from {:.0f} to {:.0f} for {} sums",
                                is_converged ? "met its stopping rule" : "did not settle",
                                steps.front().chi2, steps.back().chi2, moments))};
  if (adaptation.reco.empty()) return checks;
  const auto& worst = adaptation.reco.front();
  checks.push_back(
      {.kind = "reco mismatch",
       .subject = worst.name,
       .finding = formatted("{:.1f}% of the events would have to change bins in this, the worst "
                            "of {} reco variables",
                            100 * worst.distance, adaptation.reco.size()),
       .advice = "no reweighting of the truth explains it, so suspect the detector model or a "
                 "background",
       .deviation = {worst.distance},
       .unit = "%",
       .p_value = worst.p_value,
       .tolerance = Adaptation::mismatch_tolerance});
  return checks;
}

Json adaptation_json(const Adaptation& adaptation) {
  Json json{{"converged", adaptation.convergence.is_converged},
            {"sums", adaptation.convergence.moments},
            {"effective_events", adaptation.effective_events}};
  for (const auto& [change, chi2] : adaptation.convergence.steps) {
    json["steps"].push_back({{"change", change}, {"chi2", chi2}});
  }
  for (const auto& variable : adaptation.reco) {
    json["reco"].push_back({{"name", variable.name},
                            {"p_value", variable.p_value},
                            {"distance", variable.distance},
                            {"before", json_of(variable.before)},
                            {"after", json_of(variable.after)}});
  }
  return json;
}

}  // namespace unsmear
