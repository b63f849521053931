#include "unsmear/card/card.hpp"

#include <algorithm>
#include <cctype>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/card/tables.hpp"
#include "unsmear/events/expression.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

Analysis checked(const Json& card) {
  auto analysis = analysis_from_json(card);
  for (const auto& [table, expressions] :
       {std::pair{"observables", &analysis.observables}, {"slices", &analysis.slices}}) {
    for (const auto& [name, text] : *expressions) {
      in_context(formatted("{}.{}", table, name), [&] { parse_expression(text); });
    }
  }
  return analysis;
}

std::string toml_key(const std::string& key) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !key.empty() && std::ranges::all_of(key, bare) ? key : json_text(key);
}

/// JSON's strings, numbers and lists are also TOML's.
std::string toml_value(const Json& value) {
  if (!value.is_object()) return json_text(value);
  std::string text;
  for (const auto& [key, item] : value.items()) {
    text += formatted("{} {} = {}", text.empty() ? "{" : ",", key, toml_value(item));
  }
  return text + " }";
}

}  // namespace

Analysis read_card(const std::filesystem::path& path, std::span<const std::string> overrides) {
  Json card = read_tables(path);
  for (const auto& [table, key] :
       {std::pair{"data", "files"}, {"data", "truth_files"}, {"background", "files"}}) {
    if (!card.contains(table) || !card[table].contains(key)) continue;
    for (auto& file : card[table][key]) {
      if (file.is_string()) file = beside_card(path, file.get<std::string>());
    }
  }
  card = overridden(std::move(card), overrides);
  return in_context(path.string(), [&] {
    require_card_for("train", card);
    return checked(card);
  });
}

Analysis override_reading(const Analysis& analysis, std::span<const std::string> overrides) {
  const Json before = analysis_json(analysis);
  Json card = before;
  // A tagger's test events may be labelled either way, and never include the training's background.
  const bool tags = analysis.task == Task::tag;
  if (tags && card.contains("background")) card["background"].erase("files");
  card = overridden(std::move(card), overrides);
  if (tags && card.contains("background") && card["background"].contains("files")) {
    card.erase("truth");
  }
  auto changed = checked(card);

  if (analysis.task == Task::measure &&
      analysis_json(changed)["selection"] != Json(before)["selection"]) {
    throw InputError(
        "--set cannot change a measurement's [selection], as the model has learned its acceptance; "
        "train again with the new cuts");
  }
  const auto trained_part = [tags](Json tables) {
    if (tags) {
      for (const char* key : {"truth", "background"}) tables.erase(key);
      for (const char* key : {"efficiency", "jsd", "ranges"}) tables["tagger"].erase(key);
    }
    for (const char* key :
         {"data", "define", "selection", "observables", "slices", "theory", "fit"}) {
      tables.erase(key);
    }
    for (auto& parameter : tables["parameters"]) {
      parameter.erase("from");
      parameter.erase("plugin_name");
    }
    for (const char* side : {"truth", "reco"}) {
      for (auto& object : tables[side]) object.erase("from");
    }
    return tables;
  };
  if (trained_part(analysis_json(changed)) != trained_part(before)) {
    throw InputError(
        "--set cannot change what the training has fixed; it takes data, define, selection, "
        "{}, and the source of an existing object or parameter",
        tags ? "truth, background, tagger.efficiency, tagger.jsd, tagger.ranges"
             : "observables, slices, theory, fit");
  }
  return changed;
}

std::string card_text(const Analysis& analysis) {
  const Json card = analysis_json(analysis);
  std::string text;
  for (const auto& [name, table] : card.items()) {
    if (!table.is_object()) {
      text += formatted("{} = {}\n", name, toml_value(table));
      continue;
    }
    text += formatted("\n[{}]\n", name);
    for (const auto& [key, value] : table.items()) {
      text += formatted("{} = {}\n", toml_key(key), toml_value(value));
    }
  }
  return text;
}

}  // namespace unsmear
