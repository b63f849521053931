#include "unsmear/simulate/simulation_keys.hpp"

#include <algorithm>
#include <charconv>

#include "unsmear/base/environment.hpp"
#include "unsmear/spec/card_keys.hpp"

namespace unsmear {
namespace {

ParameterSpec read_parameter(const std::string& name, const Setting& setting) {
  ParameterEntry parameter{{name}};
  if (setting.is_table()) {
    parameter = drawn_parameter_keys().read(setting, parameter);
  } else {
    parameter.value = setting.number();
  }
  if (parameter.value.has_value() == parameter.interval.has_value()) {
    throw InputError("{:.80} needs either a value or a range", setting.path());
  }
  parameter.range =
      parameter.interval ? *parameter.interval : std::array{*parameter.value, *parameter.value};
  return parameter;
}

std::filesystem::path find_delphes_card(const Setting& setting) {
  auto name = setting.text();
  if (name.ends_with(".tcl")) return name;
  constexpr std::string_view prefix = "delphes_card_";
  std::vector<std::string> names;
  const auto cards = in_environment(UNSMEAR_DELPHES_CARDS);
  for (const auto& entry : std::filesystem::directory_iterator(cards)) {
    const auto stem = entry.path().stem().string();
    if (stem.starts_with(prefix)) names.push_back(stem.substr(prefix.size()));
  }
  std::ranges::sort(names);
  return cards / formatted("{}{}.tcl", prefix, names[setting.choice(names)]);
}

}  // namespace

const KeyTable<SimulationTables>& simulation_keys() {
  using Own = SimulationTables;
  constexpr const char* expressions = "Named expressions";
  static const KeyTable<Own> table{
      "simulate.toml",
      {
          Key("extends", &Own::extends, takes::text(),
              "A card that this one changes. `false` takes back one of its cuts or columns."),
          Key("keep_failed", &Own::keep_failed, takes::flag(),
              "`true` writes events that fail the selection, with a flag and their truth. `false` "
              "drops them."),
          Key("lhe", &Own::lhe, takes::text(),
              "An LHE file, gzipped or not, to shower in place of Pythia's own processes. If it "
              "runs out, the output is shorter and a warning says so."),
          Key("theory", &Own::theory, "A table",
              "A [matrix element](#events-from-a-matrix-element), in place of Pythia's own "
              "processes."),
          Key("parameters", &Own::parameters, "Named numbers or tables",
              "Those of the matrix element."),
          Key("generator_cuts", &Own::generator_cuts, "Numbered tables",
              "Limits on the matrix element's outgoing particles.")
              .needs("a matrix element, which [theory] names", &Own::is_drawn),
          Key("pythia", &Own::pythia, "A table",
              "Pythia's settings, in order. A list repeats a setting. Unknown names, malformed "
              "values and parameters out of range are refused.")
              .by_default("Required without `lhe` or a matrix element"),
          Key("delphes", &Own::delphes, "A table", "The detector, below.").required(),
          Key("define", &Own::define, expressions, "Shorthands, in any order."),
          Key("selection", &Own::selection, expressions, "Conditions, applied in order."),
          Key("precuts", &Own::precuts, expressions,
              "Conditions that only save time. They come first, and apply only with `keep_failed = "
              "false`. Leading cuts on `hard` alone skip the shower."),
          Key("truth", &Own::truth, "Named columns", "What is written of the truth."),
          Key("reco", &Own::reco, "Named columns", "What is written of the detector's objects."),
          Key("row_for_each", &Own::row_for_each, "Text",
              "A list of conditions, such as `pt(Jet) > 200`. Each true one gives a row, which "
              "takes its item from columns that are lists. It needs `keep_failed = false`.")
              .needs("keep_failed = false", [](const Own& own) { return !own.keep_failed; }),
      }};
  return table;
}

const KeyTable<Simulation>& delphes_keys() {
  using Own = Simulation;
  static const KeyTable<Own> table{
      "[delphes]",
      {
          Key("card", &Own::delphes_card, Takes<std::filesystem::path>{"Text", find_delphes_card},
              "A stock card (`ATLAS`, `CMS`, ...) or a `.tcl` file.")
              .required(),
          Key("eta_max", &Own::eta_max, takes::number(0, 100),
              "Particles beyond this \\|η\\| are not given to Delphes, which saves time.")
              .by_default("No limit"),
      }};
  return table;
}

const KeyTable<ColumnEntry>& column_keys() {
  using Own = ColumnEntry;
  static const KeyTable<Own> table{
      "[LEVEL.NAME]",
      {
          Key("from", &Own::from, "Text", "The expression.").required(),
          Key("length", &Own::length, takes::count(1, 10000), "Cuts a list, or pads it with zeros.")
              .by_default("Each list's own"),
          Key("integer", &Own::is_integer, takes::flag(), "Whether the column holds whole numbers.")
              .by_default("`true` only for `event`"),
      }};
  return table;
}

const KeyTable<ParameterEntry>& drawn_parameter_keys() {
  using Own = ParameterEntry;
  const Takes<double> any_number{"A number", [](const Setting& value) { return value.number(); }};
  static const KeyTable<Own> table{
      "[parameters.NAME]",
      {
          Key("value", &Own::value, any_number, "The same for all events."),
          Key("range", &Own::interval, takes::finite_interval(),
              "In place of `value`: each event draws its own from this range."),
          Key<Own>("degrees", &Own::degrees, takes::flag(),
                   "It is an angle in degrees, which the matrix element gets in radians."),
          Key<Own>("plugin_name", &Own::plugin_name, takes::text(), "What a plug-in calls it.")
              .by_default("Its name"),
      }};
  return table;
}

const KeyTable<OutgoingCut>& generator_cut_keys() {
  using Own = OutgoingCut;
  static const KeyTable<Own> table{
      "[generator_cuts.N]",
      {
          Key("pt_min", &Own::pt_min, takes::number(0, 1e6),
              "The lowest pT in GeV. A gluon or a photon needs one, as does one particle of a "
              "massless final state."),
          Key("eta_max", &Own::eta_max, takes::number(1e-3, 100), "The largest \\|η\\|.")
              .by_default("No limit"),
      }};
  return table;
}

DrawnProcess read_drawn_process(const SimulationTables& tables) {
  DrawnProcess process;
  if (const auto& table = tables.theory) process.theory = theory_keys().read(*table);
  if (const auto& table = tables.parameters) {
    for (const auto& [name, setting] : table->entries()) {
      process.parameters.push_back(read_parameter(name, setting));
    }
  }
  if (const auto& table = tables.generator_cuts) {
    for (const auto& [key, setting] : table->entries()) {
      std::size_t place = 0;
      std::from_chars(key.data(), key.data() + key.size(), place);
      if (key != std::to_string(place)) {
        throw InputError("{:.80}: name an outgoing particle by its place, from 0", setting.path());
      }
      process.cuts[place] = generator_cut_keys().read(setting);
    }
  }
  return process;
}

}  // namespace unsmear
