#include "unsmear/config/tables.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/input_file.hpp"
#include "unsmear/base/json.hpp"

namespace unsmear {
namespace {

constexpr std::uintmax_t largest_card = 64 << 10;
constexpr std::size_t deepest = 8;

Json to_json(const toml::node& node, std::size_t depth = 0) {
  if (depth > deepest) {
    throw InputError("line {} is nested more than {} levels deep", node.source().begin.line,
                     deepest);
  }
  if (const auto* table = node.as_table()) {
    // toml++ sorts keys by name, but the order of particles and cuts has a meaning.
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *table) entries.emplace_back(&key, &value);
    std::ranges::sort(entries, {}, [](const auto& entry) {
      return std::pair(entry.first->source().begin.line, entry.first->source().begin.column);
    });
    Json json = Json::object();
    for (const auto& [key, value] : entries) {
      json[std::string(key->str())] = to_json(*value, depth + 1);
    }
    return json;
  }
  if (const auto* array = node.as_array()) {
    Json json = Json::array();
    for (const auto& item : *array) json.push_back(to_json(item, depth + 1));
    return json;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* real = node.as_floating_point()) {
    // JSON has no infinity.
    return std::isfinite(real->get()) ? Json(real->get()) : Json(formatted("{}", real->get()));
  }
  throw InputError("line {} holds a date or time, which no setting takes",
                   node.source().begin.line);
}

Json parse_tables(const CardSource& card) {
  const auto& path = card.name;
  const auto text = card.toml ? *card.toml : read_file(path, "card", largest_card);
  if (text.size() > largest_card) {
    throw InputError("'{}' has {} bytes, but a card has at most {}", path.string(), text.size(),
                     largest_card);
  }
  // Each part of a dotted key costs the parser a level of recursion.
  for (const auto line : std::views::split(text, '\n')) {
    constexpr int max_dots = 1000;
    if (std::ranges::count(line, '.') > max_dots) {
      throw InputError("{}: a line has more than {} dots, which is the limit", path.string(),
                       max_dots);
    }
  }
  try {
    return to_json(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw InputError("{}, line {}: not valid TOML in UTF-8: {}", path.string(),
                     error.source().begin.line, error.description());
  }
}

void apply(const std::string& setting, Json& card) {
  const auto equals = setting.find('=');
  if (equals == std::string::npos) {
    throw InputError("--set {} has no value; write it as in --set training.steps=1000", setting);
  }
  std::vector<std::string> keys;
  Json* place = &card;
  for (const auto part : std::views::split(setting.substr(0, equals), '.')) {
    if (place->is_string()) *place = Json{{"from", *place}};  // An object in its short form.
    if (!(place->is_object() || place->is_null()) || keys.size() == deepest) {
      throw InputError("--set {:.80}: '{}' is not a table", setting, keys.back());
    }
    place = &(*place)[keys.emplace_back(part.begin(), part.end())];
  }
  if (keys.empty()) throw InputError("--set {} has no key", setting);
  const auto text = setting.substr(equals + 1);
  Json value = text;
  try {
    value = to_json(*toml::parse("value = " + text).get("value"));
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): the shell took the quotes.
  }
  // An expression may be a bare number, and a new source leaves an object's other keys alone.
  const bool is_expression =
      keys[0] == "selection" || keys[0] == "define" || keys.back() == "weight";
  if (is_expression && value.is_number()) value = text;
  (place->contains("from") && value.is_string() ? (*place)["from"] : *place) = value;
}

}  // namespace

Json read_tables(const CardSource& card, std::span<const std::string> overrides) {
  return overridden(parse_tables(card), overrides);
}

Json overridden(Json tables, std::span<const std::string> overrides) {
  for (const auto& setting : overrides) apply(setting, tables);
  return tables;
}

void require_card_for(std::string_view command, const Json& tables) {
  for (const auto& [key, owner] : {std::pair{"analysis", "xsec"},
                                   {"task", "train"},
                                   {"resonances", "train"},
                                   {"pythia", "simulate"},
                                   {"delphes", "simulate"},
                                   {"extends", "simulate"}}) {
    if (tables.contains(key) && command != owner) {
      throw InputError("it has the key '{}', so it is a card for `unsmear {}`", key, owner);
    }
  }
}

std::string beside_card(const std::filesystem::path& card, const std::string& file) {
  return file.starts_with(':') || file.starts_with("~/") ? file
                                                         : (card.parent_path() / file).string();
}

}  // namespace unsmear
