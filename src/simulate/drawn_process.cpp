#include "unsmear/simulate/drawn_process.hpp"

#include <charconv>

#include "unsmear/simulate/simulation_keys.hpp"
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

}  // namespace

bool DrawnProcess::has_a_range() const {
  return std::ranges::any_of(parameters, [](const auto& p) { return p.range[0] != p.range[1]; });
}

std::vector<OutgoingCut> DrawnProcess::cuts_for(std::size_t particles) const {
  std::vector<OutgoingCut> all(particles);
  for (const auto& [place, cut] : cuts) {
    if (place >= particles) {
      throw InputError("generator_cuts.{}: the outgoing particles are numbered from 0 to {}", place,
                       particles - 1);
    }
    all[place] = cut;
  }
  return all;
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

}  // namespace unsmear
