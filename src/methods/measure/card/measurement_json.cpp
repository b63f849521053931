#include "unsmear/measure/card/measurement_json.hpp"

#include "unsmear/config/card.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {

const KeyTable<ParameterSpec>& parameter_keys() {
  using Own = ParameterSpec;
  static const KeyTable<Own> table{
      "[parameters.NAME]",
      {
          Key("from", &Own::from, takes::text(),
              "An expression for the parameter's value in each simulated event.")
              .by_default("`NAME`")
              .after_training(),
          Key("range", &Own::range, takes::finite_interval(),
              "Of the scan. With `degrees`, a range of 360 is a circle.")
              .required(),
          Key("degrees", &Own::degrees, takes::flag(),
              "The value is in degrees, and the matrix element gets radians."),
          Key("points", &Own::points, takes::count(4, 1441),
              "Of the scan, which is their product, up to 20,000.")
              .by_default("145, 37, 13, 7, 5, 5 for 1 to 6 parameters"),
          Key("plugin_name", &Own::plugin_name, takes::text(),
              "What a plug-in calls the parameter.")
              .by_default("`NAME`")
              .after_training(),
      }};
  return table;
}

const KeyTable<NuisanceSpec>& nuisance_keys() {
  using Own = NuisanceSpec;
  static const KeyTable<Own> table{
      "[nuisance]",
      {
          Key("name", &Own::name, takes::text(),
              "Of the one [nuisance parameter](#a-nuisance-parameter).")
              .required(),
          Key("from", &Own::from, takes::text(),
              "An expression for its value in each simulated event.")
              .by_default("The training draws it"),
      }};
  return table;
}

const KeyTable<FitSpec>& fit_keys() {
  using Own = FitSpec;
  static const KeyTable<Own> table{
      "[fit]",
      {
          Key("precision", &Own::precision, takes::number(1e-4, 1),
              "The relative error at which each event's integral aims."),
          Key("most_points", &Own::max_points, takes::count(64, 100'000'000),
              "The limit for each event's integral."),
          Key("luminosity", &Own::luminosity, takes::number(1e-9, 1e9),
              "In fb⁻¹. It adds the rate to the fit."),
          Key("branching_fraction", &Own::branching_fraction, takes::number(1e-12, 1),
              "Of the decays that the simulation forces, for the rate."),
          Key("background_events", &Own::background_events, takes::number(0, 1e12),
              "The expected number after the selection.")
              .by_default("Profiled"),
      }};
  return table;
}

namespace {

MeasurementSpec read_measurement(const Analysis& analysis) {
  const Json tables = parse_json(analysis.method_tables);
  const Setting card(tables, "");
  if (!analysis.slices.empty())
    throw InputError(
        "[slices] is for an unfolding; a measurement's report slices by its parameters");
  constexpr std::size_t max_parameters = 6;
  MeasurementSpec measurement;
  if (const auto s = card.find("theory")) measurement.theory = theory_keys().read(*s);
  const auto parameters = card["parameters"].entries();
  if (parameters.empty() || parameters.size() > max_parameters) {
    throw InputError("[parameters] has {} entries; a scan takes 1 to {}", parameters.size(),
                     max_parameters);
  }
  for (const auto& [name, table] : parameters) {
    check_name(name, table);
    measurement.parameters.push_back(parameter_keys().read(table, {.name = name, .from = name}));
  }
  if (const auto s = card.find("nuisance")) {
    measurement.nuisance = nuisance_keys().read(*s);
    check_name(measurement.nuisance->name, (*s)["name"]);
  }
  if (analysis.background.files.empty() && !analysis.background.weight.empty())
    throw InputError("background.files is missing");
  if (const auto s = card.find("fit")) measurement.fit = fit_keys().read(*s);
  if (measurement.fit.background_events > 0 && analysis.background.files.empty()) {
    throw InputError("fit.background_events needs a model that was trained with [background]");
  }
  return measurement;
}

}  // namespace

MeasurementAnalysis::MeasurementAnalysis(const Analysis& card)
    : MeasurementAnalysis(card, read_measurement(card)) {}

MeasurementAnalysis::MeasurementAnalysis(Analysis analysis, MeasurementSpec spec)
    : Analysis(std::move(analysis)), measurement(std::move(spec)) {
  const auto& [theory, parameters, nuisance, fit] = measurement;
  Json card;
  card["theory"] = theory_keys().write(theory);
  for (const auto& own : parameters) card["parameters"][own.name] = parameter_keys().write(own);
  if (nuisance) card["nuisance"] = nuisance_keys().write(*nuisance);

  card["fit"] = fit_keys().write(fit);
  method_tables = json_text(card);
}

MeasurementAnalysis MeasurementAnalysis::overridden(std::span<const std::string> overrides) const {
  OpenKeys open{{"theory", "fit"}, "observables, slices, theory, fit"};
  for (const auto& name : parameter_keys().open_names())
    open.keys.push_back("parameters.*." + name);
  const auto changed = override_reading(*this, overrides, open);
  if (changed.selection != selection) {
    throw InputError(
        "--set cannot change a measurement's [selection], as the model has learned its acceptance; "
        "train again with the new cuts");
  }
  return MeasurementAnalysis(changed);
}

}  // namespace unsmear
