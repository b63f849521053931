#include "unsmear/simulate/simulation.hpp"

#include <algorithm>

#include "unsmear/base/environment.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/config/tables.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/expr/definitions.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_extended = 8;
constexpr std::size_t deepest_definition = 64;

/// Returns whether `text` is made of letters, digits and _, of which any may come first.
bool is_word(const std::string& text) { return !text.empty() && is_identifier("_" + text); }

bool names_slha_file(const std::string& key, const Json& value) {
  return lower_case(key) == "slha:file" && value.is_string() && value != "void";
}

/// Returns the card laid over the one that it extends. `cards` receives the paths of all.
Json merged_tables(const fs::path& path, std::span<const std::string> overrides,
                   std::vector<fs::path>& cards) {
  if (cards.size() > max_extended) {
    throw InputError("'{}': cards extend each other in a circle", path.string());
  }
  cards.push_back(path);
  const Json written = read_tables(path);
  Json card = read_tables(path, overrides);
  for (const auto& key : file_keys(written)) {
    const Json::json_pointer place(key);
    if (!written.contains(place) || !card.contains(place) || card[place] != written[place] ||
        !card[place].is_string()) {
      continue;
    }
    const auto file = card[place].get<std::string>();
    if (place.back() != "card" || file.ends_with(".tcl")) {
      card[place] = beside_card(path, file);
    }
  }
  settle_parameters(written, card);
  if (!card.contains("extends")) return card;
  const Json base = merged_tables(Setting(card, "")["extends"].text(), {}, cards);
  card.erase("extends");
  Json merged = base;
  merged.merge_patch(card);
  settle_parameters(base, merged);
  return merged;
}

std::string scalar_text(const Json& value, const std::string& where) {
  if (value.is_boolean()) return value.get<bool>() ? "on" : "off";
  if (value.is_number()) return json_text(value);
  return Setting(value, where).text();
}

void read_pythia(const Json& card, Simulation& simulation) {
  for (const auto& [key, setting] : Setting(card, "")["pythia"].entries()) {
    const Json& value = card["pythia"][key];
    if (names_slha_file(key, value)) simulation.slha = setting.text();
    for (const auto& item : value.is_array() ? value : Json::array({value})) {
      simulation.pythia.emplace_back(key, scalar_text(item, setting.path()));
    }
  }
}

fs::path delphes_card(const Setting& setting) {
  auto name = setting.text();
  if (name.ends_with(".tcl")) return name;
  constexpr std::string_view prefix = "delphes_card_";
  std::vector<std::string> names;
  const auto cards = in_environment(UNSMEAR_DELPHES_CARDS);
  for (const auto& entry : fs::directory_iterator(cards)) {
    const auto stem = entry.path().stem().string();
    if (stem.starts_with(prefix)) names.push_back(stem.substr(prefix.size()));
  }
  std::ranges::sort(names);
  return cards / formatted("{}{}.tcl", prefix, names[setting.choice(names)]);
}

void read_delphes(const Json& card, Simulation& simulation) {
  const auto table = Setting(card, "")["delphes"];
  simulation.delphes_card = delphes_card(table["card"]);
  if (const auto limit = table.find("eta_max")) simulation.eta_max = limit->number(0, 100);
  for (const auto& [module, parameters] : table.entries()) {
    if (module == "card" || module == "eta_max") continue;
    if (!parameters.is_table()) {
      throw InputError("the key '{:.80}' is unknown; give card, eta_max or Module.Parameter",
                       parameters.path());
    }
    for (const auto& [name, setting] : parameters.entries()) {
      const Json& value = card["delphes"][module][name];
      const auto text = scalar_text(value, setting.path());
      // Delphes hands its formulae to ROOT's interpreter, so no free text may reach it.
      auto array = text;
      std::ranges::replace(array, '/', '_');
      if (value.is_string() && !(name.ends_with("InputArray") && is_word(array))) {
        setting.refuse("a number, true or false, or for an input an array as \"Module/array\"");
      }
      simulation.delphes.emplace_back(module + "::" + name, text);
    }
  }
}

Formula formula(const Setting& setting) {
  const auto text = setting.text();
  Formula result{setting.path(),
                 in_context(setting.path(), [&] { return parse_expression(text); })};
  collect_names(result.expression, result.names);
  return result;
}

SimulatedColumn column(const std::string& name, const Setting& setting, bool is_reco) {
  if (!is_word(name) || name == "flags" || name == "weight") {
    throw InputError(
        "{:.80}: name a column with letters, digits and _; 'flags' and 'weight' are taken",
        setting.path());
  }
  SimulatedColumn result{name, formula(setting.is_table() ? setting["from"] : setting), is_reco};
  // Single precision would round the numbers of events beyond 2²⁴.
  result.is_integer = result.from.expression.kind == Expression::Kind::name &&
                      result.from.expression.name == "event";
  if (!setting.is_table()) return result;
  setting.allow({"from", "length", "integer"});
  result.from.where = setting.path();
  if (const auto length = setting.find("length")) result.length = length->count(1, 10000);
  if (const auto integer = setting.find("integer")) result.is_integer = integer->flag();
  return result;
}

void add_once(std::span<const std::string> names, std::vector<std::string>& list) {
  for (const auto& name : names) {
    if (std::ranges::find(list, name) == list.end()) list.push_back(name);
  }
}

void find_sources(Formula& formula, Simulation& simulation, std::vector<const Formula*>& traced,
                  std::size_t depth = 0) {
  if (std::ranges::find(traced, &formula) != traced.end()) return;
  if (depth > deepest_definition) {
    throw InputError("{} depends on itself, or on a chain of more than {} definitions",
                     formula.where, deepest_definition);
  }
  for (const auto& name : formula.names) {
    const auto defined = simulation.definitions.find(name);
    if (defined == simulation.definitions.end()) {
      add_once({&name, 1}, formula.sources);
      continue;
    }
    find_sources(defined->second, simulation, traced, depth + 1);
    add_once(defined->second.sources, formula.sources);
  }
  formula.expression = in_context(formula.where, [&] {
    return written_out(formula.expression, [&](const std::string& name) {
      const auto defined = simulation.definitions.find(name);
      return defined != simulation.definitions.end() ? std::optional(defined->second.expression)
                                                     : std::nullopt;
    });
  });
  traced.push_back(&formula);
  add_once(formula.sources, simulation.sources);
}

void add_parameter_columns(Simulation& simulation) {
  for (const auto& parameter : simulation.drawn->parameters) {
    const auto& name = parameter.name;
    const auto where = "parameters." + name;
    if (std::ranges::count(simulation.columns, name, &SimulatedColumn::name) > 0 ||
        simulation.definitions.contains(name)) {
      throw InputError("{:.80} has the name of a column or a definition", where);
    }
    simulation.columns.push_back(column(name, Setting(Json("`" + name + "`"), where), false));
  }
}

void read_expressions(const Json& card, Simulation& simulation) {
  const Setting root(card, "");
  // With false, a card takes back an entry of the one that it extends.
  const auto entries = [&](const std::string& key) {
    std::vector<std::pair<std::string, Setting>> all;
    if (const auto table = root.find(key)) all = table->entries();
    std::erase_if(all, [&](const auto& entry) { return card[key][entry.first] == false; });
    return all;
  };
  for (const auto& [name, setting] : entries("define")) {
    simulation.definitions[name] = formula(setting);
  }
  for (const auto& [name, setting] : entries("precuts")) {
    auto cut = formula(setting);
    if (!simulation.keep_failed) simulation.cuts.push_back(std::move(cut));
  }
  for (const auto& [name, setting] : entries("selection")) {
    simulation.cuts.push_back(formula(setting));
  }
  for (const std::string level : {"truth", "reco"}) {
    for (const auto& [name, setting] : entries(level)) {
      if (std::ranges::count(simulation.columns, name, &SimulatedColumn::name) > 0) {
        throw InputError("truth and reco both have a column '{}'", name);
      }
      simulation.columns.push_back(column(name, setting, level == "reco"));
    }
  }
  if (simulation.columns.empty()) throw InputError("nothing is written; add [truth] or [reco]");
  if (simulation.drawn) add_parameter_columns(simulation);
  if (const auto each = root.find("row_for_each")) {
    if (simulation.keep_failed) throw InputError("row_for_each needs keep_failed = false");
    simulation.row_for_each = formula(*each);
  }

  std::vector<const Formula*> traced;
  for (auto& [name, definition] : simulation.definitions) {
    find_sources(definition, simulation, traced);
  }
  for (auto& cut : simulation.cuts) find_sources(cut, simulation, traced);
  for (auto& own : simulation.columns) find_sources(own.from, simulation, traced);
  if (simulation.row_for_each) find_sources(*simulation.row_for_each, simulation, traced);
}

}  // namespace

std::vector<std::string> file_keys(const Json& card) {
  std::vector<std::string> keys{"/extends", "/lhe", "/delphes/card"};
  if (!card.contains("pythia")) return keys;
  for (const auto& [key, value] : card["pythia"].items()) {
    if (names_slha_file(key, value)) keys.push_back("/pythia/" + key);
  }
  return keys;
}

Simulation parse_simulation(const std::string& text) {
  const Json card = parse_json(text);
  const Setting root(card, "");
  require_card_for("simulate", card);
  root.allow({"extends", "keep_failed", "row_for_each", "lhe", "pythia", "delphes", "define",
              "precuts", "selection", "truth", "reco", "theory", "parameters", "generator_cuts"});
  Simulation simulation{.text = text};
  if (const auto keep = root.find("keep_failed")) simulation.keep_failed = keep->flag();
  if (const auto lhe = root.find("lhe")) simulation.lhe = lhe->text();
  if (root.find("theory") || root.find("parameters")) {
    if (!simulation.lhe.empty()) {
      throw InputError("it has both an LHE file and [theory] or [parameters]; give one of them");
    }
    simulation.drawn = read_drawn_process(card);
  } else if (root.find("generator_cuts")) {
    throw InputError("[generator_cuts] apply only to a matrix element, which [theory] names");
  }
  if ((simulation.lhe.empty() && !simulation.drawn) || root.find("pythia"))
    read_pythia(card, simulation);
  read_delphes(card, simulation);
  read_expressions(card, simulation);
  simulation.inputs = {simulation.delphes_card};
  for (const auto& file : {simulation.lhe, simulation.slha}) {
    if (!file.empty()) simulation.inputs.push_back(file);
  }
  return simulation;
}

Simulation read_simulation(const fs::path& card, std::span<const std::string> overrides) {
  std::vector<fs::path> cards;
  const Json tables = merged_tables(card, overrides, cards);
  auto simulation = in_context(card.string(), [&] { return parse_simulation(json_text(tables)); });
  simulation.inputs.insert(simulation.inputs.end(), cards.begin(), cards.end());
  refuse_unread_definitions("simulate", tables, overrides);
  return simulation;
}

}  // namespace unsmear
