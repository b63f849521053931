#include "unsmear/spec/cross_section.hpp"

#include <algorithm>

#include "unsmear/spec/settings.hpp"

namespace unsmear {
namespace {

using Role = SampleSpec::Role;

constexpr std::size_t most_bins = 500, most_repeats = 10'000;
constexpr double least = 1e-30;

/// These names become those of histograms, columns and tables.
void check_sample_name(const std::string& name, const Setting& setting,
                       const std::vector<std::string>& taken = {}) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || name.size() > 40 || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_plain)) {
    throw InputError("{}: a name starts with a letter, and has up to 40 letters, digits and _",
                     setting.path());
  }
  if (std::ranges::count(taken, name) > 0) {
    throw InputError("{}: the name '{}' has a meaning already; choose another", setting.path(),
                     name);
  }
}

SampleSpec sample_from(Json json, const std::string& name, Role role, const std::string& path) {
  if (!json.is_object()) Setting(json, path).refuse("a table with files = [...]");
  for (const char* key : {"weight", "truth_weight", "reweight", "scale_factor"}) {
    if (json.contains(key) && json[key].is_number()) json[key] = json_text(json[key]);
  }
  const Setting table(json, path);
  SampleSpec sample{name, role};
  std::vector<std::string> keys{"files", "set", "id", "weight"};
  if (role != Role::data) {
    keys.insert(keys.end(),
                {"reweight", "scale_factor", "cross_section_pb", "sum_of_weights", "events"});
  }
  if (sample.has_truth()) keys.insert(keys.end(), {"truth_files", "truth_weight", "complete"});
  if (role == Role::pseudo_data) keys.emplace_back("backgrounds");
  table.allow(keys);

  sample.files = table["files"].texts();
  if (sample.files.empty()) table["files"].refuse("at least one file");
  for (const auto& [key, list] : {std::pair{"truth_files", &sample.truth_files},
                                  {"set", &sample.overrides},
                                  {"id", &sample.id}}) {
    if (const auto found = table.find(key)) *list = found->texts();
  }
  for (const auto& [key, text] : {std::pair{"weight", &sample.weight},
                                  {"truth_weight", &sample.truth_weight},
                                  {"reweight", &sample.reweight},
                                  {"scale_factor", &sample.scale_factor}}) {
    if (const auto found = table.find(key)) *text = found->text();
  }
  for (const auto& [key, number] : {std::pair{"cross_section_pb", &sample.cross_section},
                                    {"sum_of_weights", &sample.sum_of_weights},
                                    {"events", &sample.events}}) {
    if (const auto found = table.find(key)) *number = found->number(least, 1 / least);
  }
  if (const auto found = table.find("complete")) sample.is_complete = found->flag();
  if (sample.events && (sample.cross_section || sample.sum_of_weights)) {
    throw InputError("{} is normalised both by events and by a cross section; keep one", path);
  }
  for (const auto& setting : sample.overrides) {
    if (setting.starts_with("selection.") || setting.starts_with("data.weight")) {
      throw InputError(
          "{}.set has '{}'; all samples need the same cuts, so change those in the card's own "
          "`set`, "
          "and give a weight as {}.weight",
          path, setting, path);
    }
  }
  return sample;
}

std::vector<SampleSpec> backgrounds_from(const Json& parent, const std::string& path) {
  std::vector<SampleSpec> samples;
  if (!parent.contains("backgrounds")) return samples;
  for (const auto& [name, setting] : Setting(parent["backgrounds"], path).entries()) {
    check_sample_name(name, setting, {"data", "simulation"});
    samples.push_back(
        sample_from(parent["backgrounds"][name], setting.path(), Role::background, setting.path()));
  }
  return samples;
}

std::vector<NamedExpression> expressions_from(const std::optional<Setting>& table) {
  std::vector<NamedExpression> all;
  if (!table) return all;
  for (const auto& [name, setting] : table->entries()) all.push_back({name, setting.text()});
  return all;
}

void read_observables(const Setting& table, CrossSectionSpec& spec) {
  std::size_t bins = 0;
  for (const auto& [name, setting] : table.entries()) {
    check_sample_name(name, setting, {"fiducial", "covariance", "correlation"});
    if (!setting.is_table())
      setting.refuse(R"x(a table, as in { from = "pt(Z)", bins = [0, 50, 200] })x");
    setting.allow({"from", "bins", "unit"});
    BinnedObservable observable{name, setting["from"].text()};
    for (const auto& edge : setting["bins"].list()) observable.edges.push_back(edge.number());
    if (observable.edges.size() < 2 ||
        std::ranges::adjacent_find(observable.edges, std::greater_equal()) !=
            observable.edges.end()) {
      setting["bins"].refuse("at least two edges, in rising order");
    }
    if (const auto unit = setting.find("unit")) observable.unit = unit->text();
    bins += observable.edges.size() - 1;
    spec.observables.push_back(std::move(observable));
  }
  if (bins == 0 || bins > most_bins || spec.observables.size() > 32) {
    throw InputError(
        "[observables] has {} entries with {} bins; give 1 to 32, with up to {} in all",
        spec.observables.size(), bins, most_bins);
  }
}

/// What describes the nominal events must not pass to others. A background with the nominal
/// `events` would hide the variation's effect on its rate.
void check_restated(const Json& nominal, const Json& changes, SampleSpec::Role role,
                    const std::string& path) {
  for (const std::string key : {"events", "sum_of_weights", "truth_files"}) {
    const bool matters = key == "truth_files" || role == SampleSpec::Role::background;
    const bool moves = changes.contains("files") ||
                       (key == "events" && (changes.contains("set") || changes.contains("weight")));
    if (matters && moves && nominal.contains(key) && !changes.contains(key)) {
      throw InputError("{} changes the events, so state its {} too", path, key);
    }
  }
}

void read_systematics(const Json& card, CrossSectionSpec& spec) {
  std::map<std::string, std::pair<const Json*, const SampleSpec*>> samples{
      {"simulation", {&card["simulation"], &spec.simulation}},
      {"data", {&card[spec.data[0].name], spec.data.data()}}};
  for (const auto& sample : spec.backgrounds) {
    const auto name = sample.name.substr(sample.name.find('.') + 1);
    samples[name] = {&card["backgrounds"][name], &sample};
  }
  std::vector<std::string> names;
  names.reserve(samples.size());
  for (const auto& entry : samples) names.push_back(entry.first);

  for (const auto& [source, table] : Setting(card["systematics"], "systematics").entries()) {
    check_sample_name(source, table,
                      {"data", "simulation", "training", "prior", "luminosity", "total"});
    table.allow({"up", "down"});
    if (table.entries().empty()) table.refuse("`up`, `down` or both");
    for (const auto& [direction, changes] : table.entries()) {
      changes.allow(names);
      if (changes.entries().empty())
        changes.refuse("a change, as in up.simulation.reweight = \"w\"");
      VariationSpec variation{source, direction};
      for (const auto& [name, change] : changes.entries()) {
        const auto& [json, nominal] = samples.at(name);
        if (!change.is_table()) change.refuse("a table of the sample's keys");
        const Json& own = card["systematics"][source][direction][name];
        check_restated(*json, own, nominal->role, change.path());
        Json varied = *json;
        varied.update(own);
        variation.samples.push_back(
            sample_from(varied, nominal->name, nominal->role, change.path()));
        if (own.contains("set")) {
          // Dropping the nominal overrides would count as part of the shift.
          auto& overrides = variation.samples.back().overrides;
          overrides.insert(overrides.begin(), nominal->overrides.begin(), nominal->overrides.end());
        }
      }
      spec.variations.push_back(std::move(variation));
    }
  }
}

void read_luminosity(const Setting& table, CrossSectionSpec& spec) {
  table.allow({"inverse_fb", "inverse_pb", "uncertainty"});
  const auto femto = table.find("inverse_fb"), pico = table.find("inverse_pb");
  if (femto.has_value() == pico.has_value()) table.refuse("either inverse_fb or inverse_pb");
  spec.luminosity = (femto ? 1000 : 1) * (femto ? femto : pico)->number(least, 1 / least);
  if (const auto found = table.find("uncertainty"))
    spec.luminosity_uncertainty = found->number(0, 0.5);
}

void read_options(const Setting& card, CrossSectionSpec& spec) {
  const auto find = [&](const char* table, const char* key) {
    const auto found = card.find(table);
    return found ? found->find(key) : std::nullopt;
  };
  const auto allow = [&](const char* table, const std::vector<std::string>& keys) {
    if (const auto found = card.find(table)) found->allow(keys);
  };
  const auto flag = [&](const char* table, const char* key, bool& value) {
    if (const auto found = find(table, key)) value = found->flag();
  };
  const auto count = [&](const char* table, const char* key, std::size_t& value) {
    if (const auto found = find(table, key)) value = found->count(0, most_repeats);
  };
  allow("method", {"adapt", "samples"});
  flag("method", "adapt", spec.adapt);
  if (const auto found = find("method", "samples")) spec.samples = found->count(2, 1000);

  allow("uncertainties", {"replicas", "from_scratch", "trainings", "priors"});
  count("uncertainties", "replicas", spec.replicas);
  if (spec.replicas == 1) find("uncertainties", "replicas")->refuse("0, or at least 2");
  flag("uncertainties", "from_scratch", spec.from_scratch);
  count("uncertainties", "trainings", spec.trainings);
  count("uncertainties", "priors", spec.priors);

  allow("checks", {"closure_replicas", "stress", "pseudo_experiments", "bayes_iterations",
                   "omnifold_iterations"});
  count("checks", "closure_replicas", spec.closure_replicas);
  flag("checks", "stress", spec.stress);
  count("checks", "pseudo_experiments", spec.pseudo_experiments);
  count("checks", "bayes_iterations", spec.bayes_iterations);
  count("checks", "omnifold_iterations", spec.omnifold_iterations);

  allow("output", {"events", "title", "reaction", "sqrt_s"});
  if (const auto found = find("output", "events")) {
    const std::vector<std::string> formats{"h5", "root", "parquet", "csv", "none"};
    const auto& format = formats[found->choice(formats)];
    spec.events_file = format == "none" ? "" : "events." + format;
  }
  if (const auto found = find("output", "title")) spec.title = found->text();
  if (const auto found = find("output", "reaction")) spec.reaction = found->text();
  if (spec.reaction.size() > 128) find("output", "reaction")->refuse("at most 128 characters");
  if (const auto found = find("output", "sqrt_s")) spec.energy = found->number(least, 1 / least);
}

}  // namespace

CrossSectionSpec cross_section_from_json(const Json& card) {
  const Setting top(card, "");
  if (const auto task = top.find("task"); (task && task->text() != "xsec") || top.find("reco")) {
    throw InputError(
        "this is the card of a training; `xsec` has one of its own, which names this one as its "
        "`analysis` (see docs/xsec.md)");
  }
  top.allow({"task", "analysis", "set", "corrections", "luminosity", "data", "pseudo_data",
             "simulation", "backgrounds", "fiducial", "observables", "systematics", "stress",
             "method", "uncertainties", "checks", "output"});
  CrossSectionSpec spec{top["analysis"].text()};
  if (const auto found = top.find("set")) spec.overrides = found->texts();
  if (const auto found = top.find("corrections")) spec.corrections = found->text();
  read_luminosity(top["luminosity"], spec);

  if (card.contains("data") == card.contains("pseudo_data")) {
    throw InputError("give either [data] or [pseudo_data]");
  }
  const std::string data = card.contains("data") ? "data" : "pseudo_data";
  spec.data = backgrounds_from(card[data], data + ".backgrounds");
  spec.data.insert(
      spec.data.begin(),
      sample_from(card[data], data, data == "data" ? Role::data : Role::pseudo_data, data));
  const auto simulation = top["simulation"].path();
  spec.simulation = sample_from(card[simulation], simulation, Role::simulation, simulation);
  spec.backgrounds = backgrounds_from(card, "backgrounds");

  spec.fiducial = expressions_from(top.find("fiducial"));
  spec.stresses = expressions_from(top.find("stress"));
  read_observables(top["observables"], spec);
  if (card.contains("systematics")) read_systematics(card, spec);
  read_options(top, spec);
  return spec;
}

}  // namespace unsmear
