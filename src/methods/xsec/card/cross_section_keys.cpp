#include "unsmear/xsec/card/cross_section_keys.hpp"

namespace unsmear {

namespace {

using Own = CrossSectionSpec;

constexpr std::size_t max_repeats = 10'000;

Takes<std::size_t> replica_count() {
  return {"0, or " + takes::count(2, max_repeats).text, [](const Setting& value) {
            const std::size_t count = value.count(0, max_repeats);
            if (count == 1) value.refuse("0, or at least 2");
            return count;
          }};
}

Takes<std::string> events_file() {
  const auto format = takes::one_of({"h5", "root", "parquet", "csv", "none"});
  return {format.text, [format](const Setting& value) {
            format.read(value);
            return value.text() == "none" ? "" : "events." + value.text();
          }};
}

Takes<std::string> reaction_text() {
  return {"Up to 128 characters", [](const Setting& value) {
            if (value.text().size() > 128) value.refuse("at most 128 characters");
            return value.text();
          }};
}

}  // namespace

const KeyTable<CrossSectionSpec>& method_keys() {
  static const KeyTable<Own> table{
      "[method]",
      {
          Key("name", &Own::method, takes::choice<UnfoldingMethod>(),
              "[OmniFold](omnifold.md) trains no flow, and writes neither `events.h5` nor a "
              "model."),
          Key("iterations", &Own::iterations, takes::count(1, 100), "Of OmniFold.")
              .needs("method.name = \"omnifold\"; the fit has none",
                     [](const Own& own) { return own.method == UnfoldingMethod::omnifold; }),
          Key("adapt", &Own::adapt, takes::flag(),
              "`false` unfolds once, with the simulation as the prior. That is OmniFold's first "
              "iteration."),
          Key("samples", &Own::samples, takes::count(2, 1000), "Of each event's posterior."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& uncertainty_keys() {
  static const KeyTable<Own> table{
      "[uncertainties]",
      {
          Key("replicas", &Own::replicas, replica_count(),
              "Of the data, and as many of the simulation. The fit's covariances do not depend on "
              "their number."),
          Key("from_scratch", &Own::from_scratch, takes::flag(),
              "Each replica repeats the whole fit, and the covariances are the replicas'."),
          Key("trainings", &Own::trainings, takes::count(0, max_repeats),
              "Further fits, with other random choices."),
          Key("priors", &Own::priors, takes::count(0, max_repeats),
              "Replicas of what the data leave open."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& check_keys() {
  static const KeyTable<Own> table{
      "[checks]",
      {
          Key("closure_replicas", &Own::closure_replicas, takes::count(0, max_repeats),
              "For OmniFold's closure on the simulation's halves. The fit's needs none, and runs "
              "unless this is 0."),
          Key("stress", &Own::stress, takes::flag(), "Whether to run the stress tests."),
          Key("pseudo_experiments", &Own::pseudo_experiments, takes::count(0, max_repeats),
              "For the check of the coverage."),
          Key("bayes_iterations", &Own::bayes_iterations, takes::count(0, max_repeats),
              "Of the cross-check by binned Bayesian unfolding."),
          Key("omnifold_iterations", &Own::omnifold_iterations, takes::count(0, max_repeats),
              "Of the cross-check by OmniFold."),
      }};
  return table;
}

const KeyTable<CrossSectionSpec>& output_keys() {
  static const KeyTable<Own> table{
      "[output]",
      {
          Key("events", &Own::events_file, events_file(), "The format of the unfolded events.")
              .by_default("`\"h5\"`"),
          Key("weights", &Own::writes_weights, takes::flag(), "Whether to write `weights.h5`."),
          Key("rivet", &Own::rivet, takes::text(),
              "The analysis's name in the paths of the YODA file."),
          Key("title", &Own::title, takes::text(), "For the report and HEPData."),
          Key("reaction", &Own::reaction, reaction_text(), "For HEPData."),
          Key("sqrt_s", &Own::energy, takes::positive(), "√s in GeV, for HEPData."),
      }};
  return table;
}

}  // namespace unsmear
