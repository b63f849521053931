#include "unsmear/simulate/drawn_process.hpp"

#include <charconv>
#include <cmath>

#include "unsmear/spec/measurement_json.hpp"

namespace unsmear {
namespace {

ParameterSpec read_parameter(const std::string& name, const Setting& setting) {
  ParameterSpec parameter{.name = name};
  if (!setting.is_table()) {
    parameter.range.fill(setting.number());
    return parameter;
  }
  setting.allow({"value", "range", "degrees", "plugin_name"});
  const auto value = setting.find("value"), range = setting.find("range");
  if (value.has_value() == range.has_value()) {
    throw InputError("{:.80} needs either a value or a range", setting.path());
  }
  if (value) {
    parameter.range.fill(value->number());
  } else {
    parameter.range = range->interval();
    if (!std::isfinite(parameter.range[1] - parameter.range[0]))
      range->refuse("two finite numbers");
  }
  if (const auto s = setting.find("degrees")) parameter.degrees = s->flag();
  if (const auto s = setting.find("plugin_name")) parameter.plugin_name = s->text();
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

DrawnProcess read_drawn_process(const Json& card) {
  const Setting root(card, "");
  DrawnProcess process;
  if (const auto table = root.find("theory")) process.theory = theory_keys().read(*table);
  if (const auto table = root.find("parameters")) {
    for (const auto& [name, setting] : table->entries()) {
      process.parameters.push_back(read_parameter(name, setting));
    }
  }
  if (const auto table = root.find("generator_cuts")) {
    for (const auto& [key, setting] : table->entries()) {
      std::size_t place = 0;
      std::from_chars(key.data(), key.data() + key.size(), place);
      if (key != std::to_string(place)) {
        throw InputError("{:.80}: name an outgoing particle by its place, from 0", setting.path());
      }
      setting.allow({"pt_min", "eta_max"});
      auto& cut = process.cuts[place];
      if (const auto s = setting.find("pt_min")) cut.pt_min = s->number(0, 1e6);
      if (const auto s = setting.find("eta_max")) cut.eta_max = s->number(1e-3, 100);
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
