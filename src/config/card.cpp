#include "unsmear/config/card.hpp"

#include "unsmear/base/errors.hpp"
#include "unsmear/base/identifier.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/config/tables.hpp"
#include "unsmear/expr/expression.hpp"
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

/// JSON's strings, numbers and lists are also TOML's.
std::string toml_value(const Json& value) {
  if (!value.is_object()) return json_text(value);
  std::string text;
  for (const auto& [key, item] : value.items()) {
    text += formatted("{} {} = {}", text.empty() ? "{" : ",", key, toml_value(item));
  }
  return text + " }";
}

/// Takes a dotted key out of the tables.
void erase_key(Json& tables, std::string_view key) {
  if (!tables.is_object()) return;
  const auto dot = key.find('.');
  const std::string first(key.substr(0, dot));
  if (dot == key.npos) {
    tables.erase(first);
    return;
  }
  for (const auto& [name, table] : tables.items()) {
    if (first == "*" || first == name) erase_key(table, key.substr(dot + 1));
  }
}

}  // namespace

Analysis read_card(const CardSource& source, std::span<const std::string> overrides) {
  Json card = read_tables(source);
  for (const auto& [table, key] :
       {std::pair{"data", "files"}, {"data", "truth_files"}, {"background", "files"}}) {
    if (!card.contains(table) || !card[table].contains(key)) continue;
    for (auto& file : card[table][key]) {
      if (file.is_string()) file = beside_card(source.name, file.get<std::string>());
    }
  }
  card = overridden(std::move(card), overrides);
  return in_context(source.name.string(), [&] {
    require_card_for("train", card);
    return checked(card);
  });
}

Analysis override_reading(const Analysis& analysis, std::span<const std::string> overrides,
                          const OpenKeys& open) {
  const auto trained_part = [&](Analysis own) {
    for (auto* level : {&own.truth, &own.reco}) {
      for (auto& object : *level) {
        for (auto& attribute : object.attributes) attribute.text.clear();
      }
    }
    Json tables = analysis_json(own);
    for (const char* key :
         {"data", "define", "selection", "observables", "slices", "truth.*.from", "reco.*.from"})
      erase_key(tables, key);
    for (const auto& key : open.keys) erase_key(tables, key);
    return tables;
  };
  auto changed = checked(overridden(analysis_json(analysis), overrides));
  if (trained_part(changed) != trained_part(analysis)) refuse_fixed_change(open);
  return changed;
}

void refuse_fixed_change(const OpenKeys& open) {
  throw InputError(
      "--set cannot change what the training has fixed; it takes data, define, selection, "
      "{}, and the source of an existing object, attribute or parameter",
      open.listed);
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
      text += formatted("{} = {}\n", is_word(key) ? key : json_text(key), toml_value(value));
    }
  }
  return text;
}

}  // namespace unsmear
