#include "unsmear/spec/measurement_json.hpp"

namespace unsmear {

const KeyTable<TheorySpec>& theory_keys() {
  using Own = TheorySpec;
  static const KeyTable<Own> table{
      "[theory]",
      {
          Key("matrix_element", &Own::matrix_element, takes::text(),
              "The name of a built-in one. `--plugin` replaces it."),
          Key("pdf", &Own::pdf, takes::text(), "An LHAPDF set, or `\"SET/MEMBER\"`."),
          Key("energy", &Own::energy, takes::number(10, 1e6), "√s in GeV."),
          Key("scale", &Own::scale, takes::number(1, 1e6), "A fixed μ_F in GeV.")
              .by_default("Σ mT / 2 of the outgoing particles"),
      }};
  return table;
}

const KeyTable<ParameterSpec>& parameter_keys() {
  using Own = ParameterSpec;
  static const KeyTable<Own> table{
      "[parameters.NAME]",
      {
          Key("from", &Own::from, takes::text(),
              "An expression for the parameter's value in each simulated event.")
              .by_default("`NAME`"),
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
              .by_default("`NAME`"),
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

const KeyTable<BackgroundSpec>& background_keys() {
  using Own = BackgroundSpec;
  static const KeyTable<Own> table{
      "[background]",
      {
          Key("files", &Own::files, takes::texts(),
              "Simulated background events, with the same reco columns."),
          Key("weight", &Own::weight, takes::text(), "An expression for their weight.")
              .by_default("`data.weight`"),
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
          Key("most_points", &Own::most_points, takes::count(64, 100'000'000),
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

const std::vector<std::string>& measurement_tables() {
  static const std::vector<std::string> names{"theory", "parameters", "nuisance", "background",
                                              "fit"};
  return names;
}

MeasurementSpec read_measurement(const Setting& card) {
  constexpr std::size_t most_parameters = 6;
  MeasurementSpec measurement;
  if (const auto s = card.find("theory")) measurement.theory = theory_keys().read(*s);
  const auto parameters = card["parameters"].entries();
  if (parameters.empty() || parameters.size() > most_parameters) {
    throw InputError("[parameters] has {} entries; a scan takes 1 to {}", parameters.size(),
                     most_parameters);
  }
  for (const auto& [name, table] : parameters) {
    measurement.parameters.push_back(parameter_keys().read(table, {.name = name, .from = name}));
  }
  if (const auto s = card.find("nuisance")) measurement.nuisance = nuisance_keys().read(*s);
  if (const auto s = card.find("background")) {
    measurement.background = background_keys().read(*s);
    if (!s->find("files")) throw InputError("background.files is missing");
  }
  if (const auto s = card.find("fit")) measurement.fit = fit_keys().read(*s);
  if (measurement.fit.background_events > 0 && measurement.background.files.empty()) {
    throw InputError("fit.background_events needs a model that was trained with [background]");
  }
  return measurement;
}

void write_measurement(const MeasurementSpec& measurement, Json& card) {
  const auto& [theory, parameters, nuisance, background, fit] = measurement;
  card["theory"] = theory_keys().write(theory);
  for (const auto& own : parameters) card["parameters"][own.name] = parameter_keys().write(own);
  if (nuisance) card["nuisance"] = nuisance_keys().write(*nuisance);
  if (!background.files.empty()) card["background"] = background_keys().write(background);
  card["fit"] = fit_keys().write(fit);
}

}  // namespace unsmear
