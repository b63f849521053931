#include "unsmear/xsec/card/cross_section.hpp"

#include <algorithm>
#include <set>

#include "unsmear/base/identifier.hpp"
#include "unsmear/base/normal.hpp"
#include "unsmear/xsec/card/cross_section_keys.hpp"

namespace unsmear {
namespace {

using Role = SampleSpec::Role;

constexpr std::size_t max_bins = 500;

bool is_plain_name(const std::string& name) { return name.size() <= 80 && is_word(name); }

/// Refuses a name that a histogram, a column or a table could not have.
void check_sample_name(const std::string& name, const Setting& setting,
                       const std::vector<std::string>& taken = {}) {
  if (!is_plain_name(name) || std::isalpha(static_cast<unsigned char>(name[0])) == 0) {
    throw InputError("{}: a name starts with a letter, and has up to 80 letters, digits and _",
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
  if (role != Role::data)
    keys.insert(keys.end(), {"reweight", "cross_section_pb", "sum_of_weights"});
  if (role != Role::data && role != Role::prediction) {
    keys.insert(keys.end(), {"scale_factor", "events"});
    if (sample.has_truth()) keys.insert(keys.end(), {"truth_files", "truth_weight", "complete"});
  }
  if (role == Role::pseudo_data) keys.emplace_back("backgrounds");
  table.allow(keys);

  sample.files = table["files"].texts();
  if (sample.files.empty()) table["files"].refuse("at least one file");
  if (const auto found = table.find("truth_files")) sample.truth_files = found->texts();
  for (const auto& [key, list] : {std::pair{"set", &sample.overrides}, {"id", &sample.id}}) {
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
    if (const auto found = table.find(key)) *number = takes::positive().read(*found);
  }
  if (const auto found = table.find("complete")) sample.is_complete = found->flag();
  if (sample.events && (sample.cross_section || sample.sum_of_weights)) {
    throw InputError("{} is normalised both by events and by a cross section; keep one", path);
  }
  for (const auto& setting : sample.overrides) {
    if (setting.starts_with("selection.") || setting.starts_with("data.weight")) {
      throw InputError(
          "{}.set has '{}'; all samples need the same cuts, so change those in the card's own "
          "`set`, and give a weight as {}.weight",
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

std::vector<double> edges_from(const Setting& setting) {
  std::vector<double> edges;
  for (const auto& edge : setting.list()) edges.push_back(edge.number());
  if (edges.size() < 2 || std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end())
    setting.refuse("at least two edges, in rising order");
  return edges;
}

/// Reads `slices`. `bins` are the first variable's: one list of edges for all slices, or one for
/// each.
BinnedObservable::Slices slices_from(const Setting& table, const Setting& bins, bool is_nested) {
  if (!table.is_table())
    table.refuse(R"x(a table, as in { from = "abs(rapidity(Z))", bins = [0, 1, 2.5] })x");
  table.allow({"from", "bins", "unit"});
  BinnedObservable::Slices slices{table["from"].text(), edges_from(table["bins"])};
  if (const auto unit = table.find("unit")) slices.unit = unit->text();
  const std::size_t count = slices.edges.size() - 1;
  const auto lists = is_nested ? bins.list() : std::vector(count, bins);
  if (lists.size() != count)
    bins.refuse(formatted("one list of edges, or one for each of the {} slices", count));
  std::ranges::transform(lists, std::back_inserter(slices.own_edges), edges_from);
  return slices;
}

void read_observables(const Setting& table, const Json& json, CrossSectionSpec& spec) {
  std::size_t bins = 0;
  for (const auto& [name, setting] : table.entries()) {
    check_sample_name(name, setting, {"fiducial", "covariance", "correlation"});
    if (!setting.is_table())
      setting.refuse(R"x(a table, as in { from = "pt(Z)", bins = [0, 50, 200] })x");
    setting.allow({"from", "bins", "unit", "slices"});
    BinnedObservable observable{name, setting["from"].text()};
    const auto edges = setting["bins"];
    if (const auto slices = setting.find("slices")) {
      const bool is_nested = !edges.list().empty() && json[name]["bins"][0].is_array();
      observable.slices = slices_from(*slices, edges, is_nested);
    } else {
      observable.edges = edges_from(edges);
    }
    if (const auto unit = setting.find("unit")) observable.unit = unit->text();
    bins += observable.bins();
    spec.observables.push_back(std::move(observable));
  }
  if (bins == 0 || bins > max_bins || spec.observables.size() > 32) {
    throw InputError(
        "[observables] has {} entries with {} bins; give 1 to 32, with up to {} in all",
        spec.observables.size(), bins, max_bins);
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

/// Reads the members of systematic sources, which change the card's nominal samples.
class MemberReader {
 public:
  MemberReader(const Json& card, const CrossSectionSpec& spec)
      : samples_{{"simulation", {&card["simulation"], &spec.simulation}},
                 {"data", {&card[spec.data[0].name], spec.data.data()}}} {
    for (const auto& sample : spec.backgrounds) {
      const auto name = sample.name.substr(sample.name.find('.') + 1);
      samples_[name] = {&card["backgrounds"][name], &sample};
    }
    for (const auto& entry : samples_) names_.push_back(entry.first);
  }

  /// Returns the samples that one member changes. `json` is the value of `changes`.
  [[nodiscard]] std::vector<SampleSpec> operator()(const Setting& changes, const Json& json) const {
    changes.allow(names_);
    if (changes.entries().empty()) changes.refuse("a change, as in simulation.reweight = \"w\"");
    std::vector<SampleSpec> samples;
    for (const auto& [name, change] : changes.entries()) {
      const auto& [written, nominal] = samples_.at(name);
      if (!change.is_table()) change.refuse("a table of the sample's keys");
      const Json& own = json[name];
      check_restated(*written, own, nominal->role, change.path());
      Json varied = *written;
      varied.update(own);
      samples.push_back(sample_from(varied, nominal->name, nominal->role, change.path()));
      if (own.contains("set")) {
        // Dropping the nominal overrides would count as part of the shift.
        auto& overrides = samples.back().overrides;
        overrides.insert(overrides.begin(), nominal->overrides.begin(), nominal->overrides.end());
      }
    }
    return samples;
  }

 private:
  std::map<std::string, std::pair<const Json*, const SampleSpec*>> samples_;
  std::vector<std::string> names_;
};

/// Reads the rule of a source that lists its `members`.
void read_rule(const Setting& table, SystematicSpec& source) {
  constexpr std::size_t first = 2;  // The rules before it follow from `up` and `down`.
  const std::vector names(spellings<SourceRule>().begin() + first, spellings<SourceRule>().end());
  const auto rule = table.find("rule");
  if (!rule)
    throw InputError("{} has many members, so give its rule: {}", table.path(), join(names));
  source.rule = static_cast<SourceRule>(first + rule->choice(names));
  const std::size_t count = source.members.size();
  if (count < (source.rule == SourceRule::hessian ? 1 : 2)) {
    throw InputError("{} has {} member(s), too few for the rule '{}'", table.path(), count,
                     rule->text());
  }
  if (source.rule == SourceRule::hessian_pairs && count % 2 != 0) {
    throw InputError(
        "{} has {} members, which are not pairs; leave the central one out, as in [{{1..}}]",
        table.path(), count);
  }
  if (const auto level = table.find("confidence_level")) {
    if (source.rule != SourceRule::hessian && source.rule != SourceRule::hessian_pairs)
      throw InputError("{} is only for the rules hessian and hessian_pairs", level->path());
    source.scale = 1 / normal_quantile(0.5 + level->number(50, 99.9) / 200);
  }
}

void read_systematics(const Json& card, CrossSectionSpec& spec) {
  const MemberReader read_member(card, spec);
  std::set<std::string> taken;
  for (const auto& [name, table] : Setting(card["systematics"], "systematics").entries()) {
    check_sample_name(name, table,
                      {"data", "simulation", "training", "prior", "luminosity", "total"});
    table.allow(
        {"up", "down", "alternative", "each", "members", "rule", "confidence_level", "profile"});
    const Json& json = card["systematics"][name];
    SystematicSpec source{name};
    const auto add = [&](const std::string& member, std::vector<SampleSpec> samples) {
      source.members.push_back(member);
      spec.variations.push_back({name, member, std::move(samples)});
      if (!taken.insert(spec.variations.back().name()).second) {
        throw InputError("two variations are both called '{}'; rename systematics.{}",
                         spec.variations.back().name(), name);
      }
    };
    const auto members = table.find("members"), alternative = table.find("alternative");
    const bool has_sides = json.contains("up") || json.contains("down");
    if (int{has_sides} + int{members.has_value()} + int{alternative.has_value()} != 1 ||
        json.contains("each")) {
      table.refuse("one of: `up` or `down` or both; `alternative`; `each`; `members`");
    }
    if (members) {
      for (const auto& [member, changes] : members->entries()) {
        if (!is_plain_name(member))
          throw InputError("{}: a name has up to 80 letters, digits and _", changes.path());
        add(member, read_member(changes, json["members"][member]));
      }
      read_rule(table, source);
    } else {
      if (alternative) {
        add("up", {sample_from(json["alternative"], spec.simulation.name, Role::simulation,
                               alternative->path())});
      }
      for (const auto& [key, changes] : table.entries()) {
        if (key == "up" || key == "down") add(key, read_member(changes, json[key]));
        if (key == "rule" || key == "confidence_level")
          throw InputError("{} is for a source with `each` or `members`", changes.path());
      }
      source.rule = source.members.size() == 2 ? SourceRule::up_down : SourceRule::one_sided;
    }
    if (const auto profile = table.find("profile")) source.profile = profile->flag();
    if (source.profile && !has_sides)
      throw InputError("{}.profile is for a source with `up` or `down`", table.path());
    spec.systematics.push_back(std::move(source));
  }
}

/// Returns a list for each observable that the table names. A list for each slice is joined to one.
std::map<std::string, std::vector<double>> given_bins(const Json& json, const std::string& path,
                                                      double lowest, const CrossSectionSpec& spec) {
  std::map<std::string, std::size_t> sizes{{"fiducial", 1}};
  std::vector<std::string> names{"fiducial"};
  for (const auto& own : spec.observables) sizes[names.emplace_back(own.name)] = own.bins();
  const Setting table(json, path);
  table.allow(names);
  std::map<std::string, std::vector<double>> all;
  for (const auto& [name, setting] : table.entries()) {
    // A number is a range of itself.
    for (const auto& item : json[name]) {
      for (const auto& number : item)
        all[name].push_back(Setting(number, setting.path()).number(lowest));
    }
    if (all[name].size() != sizes[name])
      setting.refuse(formatted("{} number(s), one for each bin", sizes[name]));
  }
  return all;
}

void read_predictions(const Json& json, CrossSectionSpec& spec) {
  for (const auto& [name, table] : Setting(json, "predictions").entries()) {
    check_sample_name(name, table, {"simulation"});
    PredictionSpec prediction{name};
    if (table.find("files")) {
      prediction.sample = sample_from(json[name], table.path(), Role::prediction, table.path());
    } else {
      if (!table.find("values")) table.refuse("either `files` or `values`");
      table.allow({"values", "errors"});
      prediction.values = given_bins(json[name]["values"], table["values"].path(), -1e300, spec);
      if (prediction.values.empty()) table["values"].refuse("a list for at least one observable");
      if (const auto errors = table.find("errors"))
        prediction.errors = given_bins(json[name]["errors"], errors->path(), 0, spec);
      for (const auto& [observable, errors] : prediction.errors) {
        if (!prediction.values.contains(observable))
          throw InputError("{} has errors of {}, but no values", table.path(), observable);
      }
    }
    spec.predictions.push_back(std::move(prediction));
  }
}

void read_luminosity(const Setting& table, CrossSectionSpec& spec) {
  table.allow({"inverse_fb", "inverse_pb", "uncertainty"});
  const auto femto = table.find("inverse_fb"), pico = table.find("inverse_pb");
  if (femto.has_value() == pico.has_value()) table.refuse("either inverse_fb or inverse_pb");
  spec.luminosity = (femto ? 1000 : 1) * takes::positive().read(femto ? *femto : *pico);
  if (const auto found = table.find("uncertainty"))
    spec.luminosity_uncertainty = found->number(0, 0.5);
}

void read_options(const Setting& card, CrossSectionSpec& spec) {
  if (const auto s = card.find("method")) spec = method_keys().read(*s, spec);
  if (const auto s = card.find("uncertainties")) spec = uncertainty_keys().read(*s, spec);
  if (const auto s = card.find("checks")) spec = check_keys().read(*s, spec);
  if (const auto s = card.find("output")) {
    spec = output_keys().read(*s, spec);
    if (const auto rivet = s->find("rivet")) check_sample_name(spec.rivet, *rivet);
  }
}

}  // namespace

std::size_t BinnedObservable::bins() const {
  if (!slices) return edges.size() - 1;
  std::size_t count = 0;
  for (const auto& own : slices->own_edges) count += own.size() - 1;
  return count;
}

CrossSectionSpec cross_section_from_json(const Json& card) {
  const Setting top(card, "");
  if (const auto task = top.find("task"); (task && task->text() != "xsec") || top.find("reco")) {
    throw InputError(
        "this is the card of a training; `xsec` has one of its own, which names this one as its "
        "`analysis` (see docs/xsec.md)");
  }
  top.allow({"task", "analysis", "set", "corrections", "luminosity", "data", "pseudo_data",
             "simulation", "backgrounds", "fiducial", "observables", "systematics", "predictions",
             "stress", "method", "uncertainties", "checks", "output"});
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
  const auto observables = top["observables"];
  read_observables(observables, card["observables"], spec);
  if (card.contains("systematics")) read_systematics(card, spec);
  if (card.contains("predictions")) read_predictions(card["predictions"], spec);
  read_options(top, spec);
  for (const auto& source : spec.systematics) {
    if (source.profile && spec.method != UnfoldingMethod::fit)
      throw InputError("systematics.{}.profile needs method.name = \"fit\"", source.name);
  }
  return spec;
}

}  // namespace unsmear
