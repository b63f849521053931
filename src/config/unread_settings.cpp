#include "unsmear/config/unread_settings.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/config/tables.hpp"
#include "unsmear/expr/definitions.hpp"
#include "unsmear/spec/analysis_json.hpp"

namespace unsmear {
namespace {

Json::json_pointer pointer_to(std::string key) {
  std::ranges::replace(key, '.', '/');
  return Json::json_pointer("/" + key);
}

void collect_names_in(const Json& value, std::vector<std::string>& names) {
  if (value.is_string()) collect_names(parse_source(value.get<std::string>()), names);
  if (!value.is_object()) return;
  for (const auto& entry : value) collect_names_in(entry, names);
}

/// Returns the names that the card's expressions read, also through definitions.
std::vector<std::string> names_read(Json card, std::span<const std::string> also_read) {
  const Json definitions = std::exchange(card["define"], {});
  std::vector<std::string> names;
  collect_names_in(card, names);
  for (const auto& text : also_read) collect_names(parse_source(text), names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (definitions.contains(names[i])) collect_names_in(definitions[names[i]], names);
  }
  return names;
}

}  // namespace

void refuse_unread_definitions(std::string_view command, const Json& card,
                               std::span<const std::string> overrides,
                               std::span<const std::string> also_read) {
  constexpr std::string_view table = "define.";
  for (const auto& setting : overrides) {
    const auto key = setting.substr(0, setting.find('='));
    // With false, a simulation takes a definition back.
    if (!key.starts_with(table) || !card.value(pointer_to(key), Json()).is_string()) continue;
    const auto name = key.substr(table.size());
    const auto read = names_read(card, also_read);
    if (std::ranges::count(read, name) > 0) continue;
    const auto near = nearest(name, read);
    throw InputError("setting '{}' has no effect, as no expression that `{}` reads names it{}", key,
                     command, near ? "; did you mean '" + *near + "'?" : "");
  }
}

void refuse_unread_settings(std::string_view command, const Analysis& trained,
                            std::span<const std::string> overrides, std::vector<std::string> unread,
                            std::span<const std::string> also_read) {
  if (overrides.empty()) return;
  unread.emplace_back("data.files");
  const Json before = analysis_json(trained);
  Json after = overridden(before, overrides);
  for (const auto& key : unread) {
    if (before.value(pointer_to(key), Json()) != after.value(pointer_to(key), Json())) {
      throw InputError("setting '{}' has no effect, as `{}` does not read it; leave it out", key,
                       command);
    }
    after[pointer_to(key)] = nullptr;
  }
  refuse_unread_definitions(command, after, overrides, also_read);
}

}  // namespace unsmear
