#include "unsmear/simulate/drawn_process.hpp"

#include <charconv>

#include "unsmear/spec/card_keys.hpp"

namespace unsmear {
namespace {

const KeyTable<OutgoingCut> cut_keys{
    "[generator_cuts.N]",
    {{"pt_min", &OutgoingCut::pt_min, takes::number(0, 1e6), "The lowest pT [GeV]"},
     {"eta_max", &OutgoingCut::eta_max, takes::number(1e-3, 100), "The largest abs(η)"}}};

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
  if (value) parameter.range.fill(value->number());
  if (range) parameter.range = takes::finite_interval().read(*range);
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
      process.cuts[place] = cut_keys.read(setting);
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
