#include "unsmear/spec/measurement_json.hpp"

#include <cmath>

namespace unsmear {
namespace {

constexpr std::size_t most_parameters = 6;

ParameterSpec read_parameter(const std::string& name, const Setting& table) {
  table.allow({"from", "range", "degrees", "points", "plugin_name"});
  ParameterSpec parameter{.name = name, .from = name, .range = table["range"].interval()};
  if (!std::isfinite(parameter.range[1] - parameter.range[0])) {
    table["range"].refuse("two finite numbers");
  }
  if (const auto s = table.find("from")) parameter.from = s->text();
  if (const auto s = table.find("degrees")) parameter.degrees = s->flag();
  if (const auto s = table.find("points")) parameter.points = s->count(4, 1441);
  if (const auto s = table.find("plugin_name")) parameter.plugin_name = s->text();
  return parameter;
}

FitSpec read_fit(const Setting& table) {
  table.allow(
      {"precision", "most_points", "luminosity", "branching_fraction", "background_events"});
  FitSpec fit;
  if (const auto s = table.find("precision")) fit.precision = s->number(1e-4, 1);
  if (const auto s = table.find("most_points")) fit.most_points = s->count(64, 100'000'000);
  if (const auto s = table.find("luminosity")) fit.luminosity = s->number(1e-9, 1e9);
  if (const auto s = table.find("branching_fraction")) fit.branching_fraction = s->number(1e-12, 1);
  if (const auto s = table.find("background_events")) fit.background_events = s->number(0, 1e12);
  return fit;
}

}  // namespace

const std::vector<std::string>& measurement_tables() {
  static const std::vector<std::string> names{"theory", "parameters", "nuisance", "background",
                                              "fit"};
  return names;
}

TheorySpec read_theory(const Setting& table) {
  table.allow({"matrix_element", "pdf", "energy", "scale"});
  TheorySpec theory;
  if (const auto s = table.find("matrix_element")) theory.matrix_element = s->text();
  if (const auto s = table.find("pdf")) theory.pdf = s->text();
  if (const auto s = table.find("energy")) theory.energy = s->number(10, 1e6);
  if (const auto s = table.find("scale")) theory.scale = s->number(1, 1e6);
  return theory;
}

MeasurementSpec read_measurement(const Setting& card) {
  MeasurementSpec measurement;
  if (const auto s = card.find("theory")) measurement.theory = read_theory(*s);
  const auto parameters = card["parameters"].entries();
  if (parameters.empty() || parameters.size() > most_parameters) {
    throw InputError("[parameters] has {} entries; a scan takes 1 to {}", parameters.size(),
                     most_parameters);
  }
  for (const auto& [name, table] : parameters) {
    measurement.parameters.push_back(read_parameter(name, table));
  }
  if (const auto table = card.find("nuisance")) {
    table->allow({"name", "from"});
    const auto from = table->find("from");
    measurement.nuisance = NuisanceSpec{(*table)["name"].text()};
    if (from) measurement.nuisance->from = from->text();
  }
  if (const auto table = card.find("background")) {
    table->allow({"files", "weight"});
    measurement.background.files = (*table)["files"].texts();
    if (const auto s = table->find("weight")) measurement.background.weight = s->text();
  }
  if (const auto s = card.find("fit")) measurement.fit = read_fit(*s);
  if (measurement.fit.background_events > 0 && measurement.background.files.empty()) {
    throw InputError("fit.background_events needs a model that was trained with [background]");
  }
  return measurement;
}

void write_measurement(const MeasurementSpec& measurement, Json& card) {
  const auto& [theory, parameters, nuisance, background, fit] = measurement;
  const auto put_text = [](Json& table, const char* key, const std::string& text) {
    if (!text.empty()) table[key] = text;
  };
  card["theory"] = {{"pdf", theory.pdf}, {"energy", theory.energy}};
  put_text(card["theory"], "matrix_element", theory.matrix_element);
  if (theory.scale) card["theory"]["scale"] = *theory.scale;
  for (const auto& parameter : parameters) {
    Json& entry = card["parameters"][parameter.name] = {
        {"from", parameter.from}, {"range", parameter.range}, {"degrees", parameter.degrees}};
    if (parameter.points) entry["points"] = *parameter.points;
    put_text(entry, "plugin_name", parameter.plugin_name);
  }
  if (nuisance) {
    card["nuisance"]["name"] = nuisance->name;
    put_text(card["nuisance"], "from", nuisance->from);
  }
  if (!background.files.empty()) {
    card["background"]["files"] = background.files;
    put_text(card["background"], "weight", background.weight);
  }
  Json& table = card["fit"] = {{"precision", fit.precision},
                               {"most_points", fit.most_points},
                               {"branching_fraction", fit.branching_fraction}};
  if (fit.luminosity) table["luminosity"] = *fit.luminosity;
  if (fit.background_events) table["background_events"] = *fit.background_events;
}

}  // namespace unsmear
