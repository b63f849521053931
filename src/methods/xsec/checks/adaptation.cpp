#include "unsmear/xsec/checks/adaptation.hpp"

#include <algorithm>
#include <cmath>

#include "unsmear/base/format.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/stats/json_values.hpp"

namespace unsmear {
namespace {

constexpr double mismatch_tolerance = 0.02, bin_tolerance = 0.05;
/// With fewer events than this bound takes, the data say too little to vouch for the detector
/// model.
constexpr double loosest_bound = 0.25;
constexpr const char* mismatch_reason =
    "a detector simulation is seldom better than that, and its systematic variations cover it";
constexpr const char* mismatch_advice =
    "suspect the detector model, a background, too few simulated events where the data lie, or for "
    "OmniFold too few iterations; in `xsec`, a systematic source that could explain it needs "
    "profile = true";

Check mismatch_check(std::string kind, double tolerance, bool is_required) {
  return {.kind = std::move(kind),
          .advice = mismatch_advice,
          .unit = "%",
          .tolerance = tolerance,
          .reason = mismatch_reason,
          .must_exclude = is_required ? loosest_bound : INFINITY,
          .is_required = is_required};
}

Check fit_check(const Adaptation& adaptation) {
  auto check = mismatch_check("reco χ²", mismatch_tolerance, true);
  const double chi2 = adaptation.convergence.steps.back().chi2;
  const double degrees = std::max(std::round(adaptation.degrees), 1.0);
  check.events = adaptation.compared_events;
  check.set_chi2(chi2, static_cast<int>(degrees), std::sqrt(degrees / adaptation.compared_events));
  check.finding +=
      formatted(", as if the prediction were off by {:.1f}% rms", 100 * check.deviation.value);
  return check;
}

Check bins_check(const Adaptation& adaptation) {
  auto check = mismatch_check("reco bins", bin_tolerance, false);
  std::vector<Estimate> gaps;
  gaps.reserve(adaptation.bins.size());
  for (const auto& bin : adaptation.bins) gaps.push_back(bin.second);
  const auto& [name, gap] = adaptation.bins[check.set_bins(gaps)];
  check.finding =
      formatted("the data are ({:+.1f} ± {:.1f})% off the prediction in {}, the worst of {}",
                100 * gap.value, 100 * gap.error, name, gaps.size());
  return check;
}

/// What a classifier does not find may still be there, so this check excludes nothing.
Check classifier_check(const Estimate& square) {
  auto check = mismatch_check("reco classifier", mismatch_tolerance, false);
  const auto root = [&](double errors) {
    return std::sqrt(std::max(square.value + errors * square.error, 0.0));
  };
  check.deviation = {root(0), (root(0) - root(-confidence_errors)) / confidence_errors};
  check.p_value = square.error > 0 ? normal_cdf(-square.value / square.error) : 1;
  check.excluded = root(confidence_errors);
  check.finding =
      formatted("on held-out events it finds a difference of {:.1f}% rms", 100 * root(0));
  return check;
}

Check grid_check(const GridMismatch& grid) {
  auto check = mismatch_check("reco grid", mismatch_tolerance, false);
  check.subject = join(grid.variables, " against ");
  check.advice =
      "suspect the detector model or a background; or the truth has finer structure there than the "
      "weights can follow, and needs an observable along it";
  check.set_chi2(grid.chi2, static_cast<int>(grid.degrees), std::sqrt(grid.degrees / grid.events));
  check.p_value = std::min(check.p_value.value() * static_cast<double>(grid.tried), 1.0);
  check.finding += formatted(", in the worst of {} histograms", grid.tried);
  return check;
}

/// Where the data are many times the simulation, they are another process, whose other variables
/// a few simulated events cannot be reweighted to. The noise of those events then also hides the
/// mismatch from every comparison.
std::optional<Check> support_check(std::span<const SimulatedBin> bins) {
  constexpr double largest_factor = 4, min_events = 100;
  const auto bin = std::ranges::find_if(bins, [](const SimulatedBin& own) {
    return own.factor > largest_factor && own.events < min_events;
  });
  if (bin == bins.end()) return std::nullopt;
  return Check{
      .kind = "simulated events",
      .subject = bin->name,
      .finding = formatted(
          "the data make this bin {:.0f} times as large as simulated, so add simulated events "
          "of that kind, or widen the bin",
          bin->factor),
      .events = bin->events,
      .is_possible = false,
      .events_needed = min_events};
}

}  // namespace

std::vector<Check> checks_of(const Adaptation& adaptation) {
  const auto& [steps, sums, is_converged] = adaptation.convergence;
  std::vector checks{
      condition_check("convergence", is_converged,
                      formatted("the reweighting {}; χ² went from {:.0f} to {:.0f} for {} sums",
                                is_converged ? "settled" : "did not settle", steps.front().chi2,
                                steps.back().chi2, sums)),
      fit_check(adaptation), classifier_check(adaptation.classified)};
  if (adaptation.grid.tried > 0) checks.push_back(grid_check(adaptation.grid));
  if (!adaptation.bins.empty()) checks.push_back(bins_check(adaptation));
  if (auto support = support_check(adaptation.simulated_bins))
    checks.push_back(std::move(*support));
  if (adaptation.reco.empty()) return checks;
  const auto& worst = adaptation.reco.front();
  auto& check = checks.emplace_back(mismatch_check("reco mismatch", mismatch_tolerance, false));
  check.subject = worst.name;
  check.finding = formatted(
      "{:.1f}% of the events would have to change bins in this, the worst of {} reco variables",
      100 * worst.distance, adaptation.reco.size());
  check.deviation = {worst.distance};
  check.p_value = worst.p_value;
  return checks;
}

Json adaptation_json(const Adaptation& adaptation) {
  Json json{{"converged", adaptation.convergence.is_converged},
            {"sums", adaptation.convergence.sums},
            {"degrees_of_freedom", adaptation.degrees},
            {"effective_events", adaptation.effective_events}};
  for (const auto& [name, significance] : adaptation.changes) {
    json["changes"].push_back({{"name", name}, {"significance", significance}});
  }
  for (const auto& [name, pull] : adaptation.nuisances) {
    json["nuisances"][name] = {{"value", pull.value}, {"error", pull.error}};
  }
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
