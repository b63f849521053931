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

/// Turns the weights that `json` gives as numbers into text. The result may refer to `json`.
SampleEntry read_sample_entry(Json& json, const std::string& name, Role role,
                              const std::string& path) {
  if (!json.is_object()) Setting(json, path).refuse("a table with files = [...]");
  for (const auto& key : sample_keys().keys) {
    const auto value = json.find(key.help.name);
    if (value != json.end() && value->is_number() && key.help.takes == weight_expression().text)
      *value = json_text(*value);
  }
  auto sample = sample_keys().read({json, path}, {{name, role}});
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

SampleSpec sample_from(Json json, const std::string& name, Role role, const std::string& path) {
  return read_sample_entry(json, name, role, path);
}

std::vector<SampleSpec> backgrounds_from(const std::optional<Deferred>& table, const Json& parent) {
  std::vector<SampleSpec> samples;
  if (!table) return samples;
  for (const auto& [name, setting] : table->entries()) {
    check_sample_name(name, setting, {"data", "simulation"});
    samples.push_back(
        sample_from(table->in(parent)[name], setting.path(), Role::background, setting.path()));
  }
  return samples;
}

/// Returns the data; or the pseudo-data's signal, and then its backgrounds.
std::vector<SampleSpec> data_from(const CrossSectionTables& tables, const Json& card) {
  if (tables.data.has_value() == tables.pseudo_data.has_value())
    throw InputError("give either [data] or [pseudo_data]");
  const Deferred& table = tables.data ? *tables.data : *tables.pseudo_data;
  Json json = table.in(card);
  const auto entry = read_sample_entry(json, table.key,
                                       tables.data ? Role::data : Role::pseudo_data, table.path());
  auto samples = backgrounds_from(entry.backgrounds, json);
  samples.insert(samples.begin(), entry);
  return samples;
}

std::vector<NamedExpression> expressions_from(const std::optional<Deferred>& table) {
  std::vector<NamedExpression> all;
  if (!table) return all;
  for (const auto& [name, setting] : table->entries()) all.push_back({name, setting.text()});
  return all;
}

/// Reads `slices`. `bins` are the first variable's: one list of edges for all slices, or one for
/// each.
BinnedObservable::Slices slices_from(const Setting& table, const Setting& bins, bool is_nested) {
  if (!table.is_table())
    table.refuse(R"x(a table, as in { from = "abs(rapidity(Z))", bins = [0, 1, 2.5] })x");
  auto slices = slice_keys().read(table);
  const std::size_t count = slices.edges.size() - 1;
  const auto lists = is_nested ? bins.list() : std::vector(count, bins);
  if (lists.size() != count)
    bins.refuse(formatted("one list of edges, or one for each of the {} slices", count));
  std::ranges::transform(lists, std::back_inserter(slices.own_edges), rising_edges().read);
  return slices;
}

void read_observables(const Setting& table, const Json& json, CrossSectionSpec& spec) {
  std::size_t bins = 0;
  for (const auto& [name, setting] : table.entries()) {
    check_sample_name(name, setting, {"fiducial", "covariance", "correlation"});
    if (!setting.is_table())
      setting.refuse(R"x(a table, as in { from = "pt(Z)", bins = [0, 50, 200] })x");
    auto observable = observable_keys().read(setting, {{name}});
    const Deferred& edges = *observable.given_edges;
    if (observable.given_slices) {
      const bool is_nested = !edges.list().empty() && edges.in(json[name])[0].is_array();
      observable.slices = slices_from(*observable.given_slices, edges, is_nested);
    } else {
      observable.edges = rising_edges().read(edges);
    }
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
  MemberReader(const CrossSectionTables& tables, const Json& card, const CrossSectionSpec& spec)
      : samples_{{"simulation", {&card[spec.simulation.name], &spec.simulation}},
                 {"data", {&card[spec.data[0].name], spec.data.data()}}} {
    for (const auto& sample : spec.backgrounds) {
      const auto name = sample.name.substr(sample.name.find('.') + 1);
      samples_[name] = {&tables.backgrounds->in(card)[name], &sample};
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

/// Takes the rule of a source that lists its members.
void read_rule(const Setting& table, const SystematicEntry& entry, SystematicSpec& source) {
  if (!entry.rule)
    throw InputError("{} has many members, so give its rule: {}", table.path(),
                     join(named_rules()));
  source.rule = *entry.rule;
  const std::size_t count = source.members.size();
  if (count < (source.rule == SourceRule::hessian ? 1 : 2)) {
    throw InputError("{} has {} member(s), too few for the rule '{}'", table.path(), count,
                     spelling(source.rule));
  }
  if (source.rule == SourceRule::hessian_pairs && count % 2 != 0) {
    throw InputError(
        "{} has {} members, which are not pairs; leave the central one out, as in [{{1..}}]",
        table.path(), count);
  }
  if (entry.confidence_level)
    source.scale = 1 / normal_quantile(0.5 + *entry.confidence_level / 200);
}

void read_systematics(const CrossSectionTables& tables, const Json& card, CrossSectionSpec& spec) {
  const MemberReader read_member(tables, card, spec);
  std::set<std::string> taken;
  for (const auto& [name, table] : tables.systematics->entries()) {
    check_sample_name(name, table,
                      {"data", "simulation", "training", "prior", "luminosity", "total"});
    const auto entry = systematic_keys().read(table);
    const Json& json = tables.systematics->in(card)[name];
    SystematicSpec source{.name = name, .profile = entry.profile};
    const auto add = [&](const std::string& member, std::vector<SampleSpec> samples) {
      source.members.push_back(member);
      spec.variations.push_back({name, member, std::move(samples)});
      if (!taken.insert(spec.variations.back().name()).second) {
        throw InputError("two variations are both called '{}'; rename systematics.{}",
                         spec.variations.back().name(), name);
      }
    };
    const auto &members = entry.members, &alternative = entry.alternative;
    const bool has_sides = entry.up || entry.down;
    if (int{has_sides} + int{members.has_value()} + int{alternative.has_value()} != 1 ||
        entry.each) {
      table.refuse("one of: `up` or `down` or both; `alternative`; `each`; `members`");
    }
    if (members) {
      for (const auto& [member, changes] : members->entries()) {
        if (!is_plain_name(member))
          throw InputError("{}: a name has up to 80 letters, digits and _", changes.path());
        add(member, read_member(changes, members->in(json)[member]));
      }
      read_rule(table, entry, source);
    } else {
      if (alternative) {
        add("up", {sample_from(alternative->in(json), spec.simulation.name, Role::simulation,
                               alternative->path())});
      }
      // The sides keep the order in which the card has them.
      for (const auto& [key, changes] : table.entries()) {
        if ((entry.up && key == entry.up->key) || (entry.down && key == entry.down->key))
          add(key, read_member(changes, json[key]));
      }
      source.rule = source.members.size() == 2 ? SourceRule::up_down : SourceRule::one_sided;
    }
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

void read_predictions(const Setting& all, const Json& json, CrossSectionSpec& spec) {
  for (const auto& [name, table] : all.entries()) {
    check_sample_name(name, table, {"simulation"});
    PredictionSpec prediction{name};
    if (table.find("files")) {
      prediction.sample = sample_from(json[name], table.path(), Role::prediction, table.path());
    } else {
      const auto has = [&](const std::string& key) { return json[name].contains(key); };
      if (std::ranges::none_of(prediction_keys().names(), has))
        table.refuse("either `files` or `values`");
      const auto entry = prediction_keys().read(table);
      prediction.values =
          given_bins(entry.values->in(json[name]), entry.values->path(), -1e300, spec);
      if (prediction.values.empty()) entry.values->refuse("a list for at least one observable");
      if (entry.errors)
        prediction.errors = given_bins(entry.errors->in(json[name]), entry.errors->path(), 0, spec);
      for (const auto& [observable, errors] : prediction.errors) {
        if (!prediction.values.contains(observable))
          throw InputError("{} has errors of {}, but no values", table.path(), observable);
      }
    }
    spec.predictions.push_back(std::move(prediction));
  }
}

void read_luminosity(const Setting& table, CrossSectionSpec& spec) {
  const auto [femto, pico, uncertainty] = luminosity_keys().read(table);
  if (femto.has_value() == pico.has_value()) table.refuse("either inverse_fb or inverse_pb");
  spec.luminosity = femto ? 1000 * *femto : *pico;
  spec.luminosity_uncertainty = uncertainty;
}

void read_options(const CrossSectionTables& tables, CrossSectionSpec& spec) {
  if (tables.method) spec = method_keys().read(*tables.method, spec);
  if (tables.uncertainties) spec = uncertainty_keys().read(*tables.uncertainties, spec);
  if (tables.checks) spec = check_keys().read(*tables.checks, spec);
  if (tables.output) {
    spec = output_keys().read(*tables.output, spec);
    if (const auto rivet = tables.output->find("rivet")) check_sample_name(spec.rivet, *rivet);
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
  const auto tables = cross_section_keys().read(top);
  CrossSectionSpec spec{tables.analysis, tables.overrides, tables.corrections};
  read_luminosity(*tables.luminosity, spec);

  spec.data = data_from(tables, card);
  const Deferred& simulation = *tables.simulation;
  spec.simulation =
      sample_from(simulation.in(card), simulation.key, Role::simulation, simulation.path());
  spec.backgrounds = backgrounds_from(tables.backgrounds, card);

  spec.fiducial = expressions_from(tables.fiducial);
  spec.stresses = expressions_from(tables.stress);
  read_observables(*tables.observables, tables.observables->in(card), spec);
  if (tables.systematics) read_systematics(tables, card, spec);
  if (tables.predictions) read_predictions(*tables.predictions, tables.predictions->in(card), spec);
  read_options(tables, spec);
  for (const auto& source : spec.systematics) {
    if (source.profile && !spec.is_fitted()) {
      throw InputError("systematics.{}.profile needs method.name = \"fit\" and method.adapt = true",
                       source.name);
    }
  }
  return spec;
}

}  // namespace unsmear
