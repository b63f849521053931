#include "unsmear/spec/analysis_json.hpp"

#include <map>

#include "unsmear/base/identifier.hpp"
#include "unsmear/spec/card_keys.hpp"

namespace unsmear {
namespace {

constexpr std::size_t max_entries = 200;

std::vector<std::pair<std::string, Setting>> entries_of(const Setting& card,
                                                        const std::string& key) {
  const auto table = card.find(key);
  if (!table) return {};
  auto entries = table->entries();
  if (entries.size() > max_entries) {
    throw InputError("[{}] has {} entries; the limit is {}", key, entries.size(), max_entries);
  }
  return entries;
}

std::vector<NamedExpression> read_expressions(const Setting& card, const std::string& key) {
  std::vector<NamedExpression> all;
  for (const auto& [name, value] : entries_of(card, key)) {
    if (key == "define") check_name(name, value);
    all.push_back({name, value.text()});
  }
  return all;
}

std::vector<ObjectSpec> read_objects(const Setting& card, const std::string& table,
                                     const KeyTable<ObjectSpec>& keys) {
  std::vector<ObjectSpec> all;
  for (const auto& [name, value] : entries_of(card, table)) {
    check_name(name, value);
    all.push_back(value.is_table() ? keys.read(value, {name}) : ObjectSpec{name, value.text()});
  }
  if (all.empty()) {
    throw InputError("[{}] is missing or empty; name at least one particle or column in it", table);
  }
  return all;
}

DataSpec read_data(const Setting& table) {
  auto data = data_keys().read(table);
  if (!data.truth_files.empty() && data.join.empty()) {
    throw InputError(
        "data.truth_files needs data.join, the columns that identify an event, as in join = "
        "[\"run\", \"event\"]");
  }
  return data;
}

CollectionSpec read_collections(const Setting& table) {
  const auto collections = collection_keys().read(table);
  if (collections.pretrain && collections.encoding == ObjectEncoding::set) {
    throw InputError(
        "collections.pretrain needs encoding = \"padded\": an autoencoder cannot learn inputs that "
        "a set encoder has yet to make");
  }
  return collections;
}

void check_references(const Analysis& analysis) {
  std::vector<std::string> names;
  const auto known = [&](const std::string& name) {
    return std::ranges::find(names, name) != names.end();
  };
  const auto declare = [&](const std::string& name) {
    if (known(name)) {
      throw InputError("'{}' is named twice among [truth], [resonances] and [reco]", name);
    }
    names.push_back(name);
  };
  for (const auto& object : analysis.truth) declare(object.name);
  for (const auto& resonance : analysis.resonances) declare(resonance.name);

  std::map<std::string, std::string> mothers;
  for (const auto& [name, daughters] : analysis.resonances) {
    if (daughters.size() < 2) throw InputError("resonances.{} needs at least two daughters", name);
    for (const auto& daughter : daughters) {
      if (!known(daughter)) {
        throw InputError(
            "resonances.{} names '{:.80}', which is neither in [truth] nor a resonance; {}", name,
            daughter, suggest(daughter, names));
      }
      if (!mothers.emplace(daughter, name).second) {
        throw InputError(
            "'{}' is a daughter of both {} and {}; give each particle one mother, and name inner "
            "resonances as daughters",
            daughter, mothers[daughter], name);
      }
    }
  }
  for (const auto& resonance : analysis.resonances) {
    auto mother = mothers.find(resonance.name);
    for (std::size_t i = 0; i < mothers.size() && mother != mothers.end(); ++i) {
      if (mother->second == resonance.name) {
        throw InputError("the resonance {} decays into itself", resonance.name);
      }
      mother = mothers.find(mother->second);
    }
  }
  for (const auto& object : analysis.reco) {
    for (const auto& name : object.measures) {
      if (!known(name)) {
        throw InputError(
            "reco.{} measures '{:.80}', which is neither in [truth] nor a resonance; {}",
            object.name, name, suggest(name, names));
      }
    }
  }
  for (const auto& object : analysis.reco) declare(object.name);
}

/// Refuses what a fold or a generator cannot use.
void check_selected_samples(const Analysis& analysis) {
  if (!analysis.data.truth_files.empty()) {
    throw InputError("task = \"{}\" reads one tree, and takes no data.truth_files",
                     spelling(analysis.task));
  }
  if (analysis.task == Task::generate) {
    if (analysis.reco.empty() && analysis.slices.empty()) return;
    throw InputError(
        "a generator has no [reco] or [slices]; put what it makes into [truth], of whatever "
        "level");
  }
  if (!analysis.resonances.empty()) {
    throw InputError(
        "a fold goes particle by particle, and has no [resonances]; in [slices], write their sums");
  }
  if (std::ranges::any_of(analysis.reco, [](const auto& own) { return own.measures.size() > 1; })) {
    throw InputError("in a fold, each reco object is one particle, and measures one");
  }
  for (const auto& object : analysis.truth) std::ignore = analysis.counterparts(object);
}

/// The tables whose keys a method declares and reads itself. One without a task serves every
/// sampler.
constexpr std::array<std::pair<const char*, std::optional<Task>>, 6> method_tables{
    {{"tagger", Task::tag},
     {"theory", Task::measure},
     {"parameters", Task::measure},
     {"nuisance", Task::measure},
     {"fit", Task::measure},
     {"mmd", std::nullopt}}};

void put(Json& card, const char* key, const std::vector<NamedExpression>& expressions) {
  for (const auto& [name, text] : expressions) card[key][name] = text;
}

void put(Json& card, const char* key, const std::vector<ObjectSpec>& objects) {
  const auto keys = object_keys();
  for (const auto& object : objects) card[key][object.name] = keys.write(object);
}

}  // namespace

void check_name(const std::string& name, const Setting& setting) {
  if (!is_identifier(name)) {
    throw InputError(
        "'{:.80}' cannot be used in expressions; make a name of letters, digits and _, with no "
        "digit first",
        setting.path());
  }
}

Analysis analysis_from_json(const Json& json) {
  const Setting card(json, "");
  std::vector<std::string> tables{"task",       "data",        "define",      "truth",  "reco",
                                  "resonances", "selection",   "observables", "slices", "network",
                                  "training",   "collections", "background"};
  for (const auto& [name, task] : method_tables) tables.emplace_back(name);
  card.allow(tables);
  Analysis analysis;
  if (const auto s = card.find("task")) analysis.task = s->choice<Task>();
  Json own = Json::object();
  for (const auto& [name, task] : method_tables) {
    if (!card.find(name)) continue;
    if (task && task != analysis.task)
      throw InputError("[{}] needs task = \"{}\"", name, spelling(*task));
    if (!task && !analysis.draws_samples())
      throw InputError(R"([{}] needs task = "unfold", "fold" or "generate")", name);
    own[name] = json[name];
  }
  analysis.method_tables = json_text(own);
  const bool tags = analysis.task == Task::tag;
  if (const auto s = card.find("background")) {
    if (!tags && analysis.task != Task::measure)
      throw InputError("[background] needs task = \"measure\"");
    analysis.background = background_keys().read(*s);
  }
  if (const auto s = card.find("data")) analysis.data = read_data(*s);
  analysis.definitions = read_expressions(card, "define");
  const bool folds = analysis.task == Task::fold;
  if (!tags || card.find("truth"))
    analysis.truth = read_objects(card, "truth", object_keys({false, !tags && !folds, folds}));
  if (analysis.task != Task::generate || card.find("reco"))
    analysis.reco = read_objects(card, "reco",
                                 object_keys({!tags, folds, !tags && !analysis.selects_samples()}));
  for (const auto& [name, value] : entries_of(card, "resonances")) {
    check_name(name, value);
    analysis.resonances.push_back({name, value.texts()});
  }
  analysis.selection = read_expressions(card, "selection");
  analysis.observables = read_expressions(card, "observables");
  analysis.slices = read_expressions(card, "slices");
  if (const auto s = card.find("collections")) {
    if (analysis.task != Task::unfold) throw InputError("[collections] needs task = \"unfold\"");
    analysis.collections = read_collections(*s);
  }
  check_references(analysis);
  read_networks(card, analysis);
  if (analysis.selects_samples()) check_selected_samples(analysis);
  return analysis;
}

Json analysis_json(const Analysis& analysis) {
  Json card{{"task", spelling(analysis.task)}};
  card["data"] = data_keys().write(analysis.data);
  put(card, "define", analysis.definitions);
  put(card, "truth", analysis.truth);
  put(card, "reco", analysis.reco);
  for (const auto& [name, daughters] : analysis.resonances) card["resonances"][name] = daughters;
  if (analysis.task == Task::unfold)
    card["collections"] = collection_keys().write(analysis.collections);
  put(card, "selection", analysis.selection);
  put(card, "observables", analysis.observables);
  put(card, "slices", analysis.slices);
  card.update(parse_json(analysis.method_tables));
  if (auto table = background_keys().write(analysis.background); !table.empty())
    card["background"] = std::move(table);

  card["network"] = network_keys().write(analysis.network);
  if (analysis.task == Task::tag || analysis.task == Task::measure)
    card["network"].erase("ensemble");
  card["training"] = training_keys().write(analysis.training);
  return card;
}

}  // namespace unsmear
