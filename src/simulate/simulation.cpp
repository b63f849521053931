#include "unsmear/simulate/simulation.hpp"

#include <algorithm>

#include "unsmear/base/identifier.hpp"
#include "unsmear/base/setting.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/config/tables.hpp"
#include "unsmear/config/unread_settings.hpp"
#include "unsmear/expr/definitions.hpp"
#include "unsmear/simulate/simulation_keys.hpp"

namespace unsmear {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_extended = 8;
constexpr std::size_t deepest_definition = 64;

bool names_slha_file(const std::string& key, const Json& value) {
  return lower_case(key) == "slha:file" && value.is_string() && value != "void";
}

/// `card` has been laid over `under`. Where that gave a parameter a number, a value or a range,
/// this drops the one that it replaces, and keeps the parameter's unit and its name in the plug-in.
void settle_parameters(const Json& under, Json& card) {
  if (!under.contains("parameters") || !card.contains("parameters")) return;
  const Json& before = under["parameters"];
  if (!before.is_object()) return;
  for (const auto& [name, old] : before.items()) {
    if (!old.is_object() || !card["parameters"].contains(name)) continue;
    Json& own = card["parameters"][name];
    if (own.is_number()) {
      const Json number = std::exchange(own, old);
      own.erase("range");
      own["value"] = number;
    } else if (own.contains("value") && own.contains("range") &&
               old.contains("value") != old.contains("range")) {
      own.erase(old.contains("value") ? "value" : "range");
    }
  }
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

void read_pythia(const Setting& table, const Json& json, Simulation& simulation) {
  for (const auto& [key, setting] : table.entries()) {
    const Json& value = json[key];
    if (names_slha_file(key, value)) simulation.slha = setting.text();
    for (const auto& item : value.is_array() ? value : Json::array({value})) {
      simulation.pythia.emplace_back(key, scalar_text(item, setting.path()));
    }
  }
}

void read_delphes(const Setting& table, const Json& json, Simulation& simulation) {
  // Its other keys are the names of modules.
  const auto names = delphes_keys().names();
  Json fixed = Json::object();
  for (const auto& name : names) {
    if (table.find(name)) fixed[name] = json[name];
  }
  simulation = delphes_keys().read({fixed, table.path()}, std::move(simulation));
  for (const auto& [module, parameters] : table.entries()) {
    if (fixed.contains(module)) continue;
    if (!parameters.is_table()) {
      throw InputError("the key '{:.80}' is unknown; give {} or Module.Parameter",
                       parameters.path(), join(names));
    }
    for (const auto& [name, setting] : parameters.entries()) {
      const Json& value = json[module][name];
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
  const auto entry = setting.is_table() ? column_keys().read(setting) : ColumnEntry();
  SimulatedColumn result{name, entry.from ? formula(*entry.from) : formula(setting), is_reco,
                         entry.length};
  result.from.where = setting.path();
  // Single precision would round the numbers of events beyond 2²⁴.
  result.is_integer =
      entry.is_integer.value_or(result.from.expression.kind == Expression::Kind::name &&
                                result.from.expression.name == "event");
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

void read_expressions(const SimulationTables& tables, const Json& card, Simulation& simulation) {
  // With false, a card takes back an entry of the one that it extends.
  const auto entries = [&](const std::optional<Deferred>& table) {
    std::vector<std::pair<std::string, Setting>> all;
    if (table) all = table->entries();
    std::erase_if(all, [&](const auto& entry) { return table->in(card)[entry.first] == false; });
    return all;
  };
  for (const auto& [name, setting] : entries(tables.define)) {
    simulation.definitions[name] = formula(setting);
  }
  for (const auto& [name, setting] : entries(tables.precuts)) {
    auto cut = formula(setting);
    if (!simulation.keep_failed) simulation.cuts.push_back(std::move(cut));
  }
  for (const auto& [name, setting] : entries(tables.selection)) {
    simulation.cuts.push_back(formula(setting));
  }
  for (const bool is_reco : {false, true}) {
    for (const auto& [name, setting] : entries(is_reco ? tables.reco : tables.truth)) {
      if (std::ranges::count(simulation.columns, name, &SimulatedColumn::name) > 0) {
        throw InputError("truth and reco both have a column '{}'", name);
      }
      simulation.columns.push_back(column(name, setting, is_reco));
    }
  }
  if (simulation.columns.empty()) throw InputError("nothing is written; add [truth] or [reco]");
  if (simulation.drawn) add_parameter_columns(simulation);
  if (tables.row_for_each) simulation.row_for_each = formula(*tables.row_for_each);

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
  require_card_for("simulate", card);
  const auto tables = simulation_keys().read({card, ""});
  Simulation simulation{.text = text, .lhe = tables.lhe, .keep_failed = tables.keep_failed};
  if (tables.is_drawn()) {
    if (!simulation.lhe.empty()) {
      throw InputError("it has both an LHE file and [theory] or [parameters]; give one of them");
    }
    simulation.drawn = read_drawn_process(tables);
  }
  if (tables.pythia) {
    read_pythia(*tables.pythia, tables.pythia->in(card), simulation);
  } else if (simulation.lhe.empty() && !simulation.drawn) {
    throw InputError("pythia is missing; give the process in [pythia], in [theory] or as lhe");
  }
  read_delphes(*tables.delphes, tables.delphes->in(card), simulation);
  read_expressions(tables, card, simulation);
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
