#include "unsmear/card/unread_settings.hpp"

#include <algorithm>
#include <utility>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/card/tables.hpp"
#include "unsmear/events/definitions.hpp"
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

/// The names that the card's expressions read, also through definitions.
std::vector<std::string> names_read(Json card, std::span<const std::string> unread,
                                    std::span<const std::string> also_read) {
  const Json definitions = std::exchange(card["define"], {});
  for (const auto& key : unread) card[pointer_to(key)] = nullptr;
  std::vector<std::string> names;
  collect_names_in(card, names);
  for (const auto& text : also_read) collect_names(parse_source(text), names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (definitions.contains(names[i])) collect_names_in(definitions[names[i]], names);
  }
  return names;
}

}  // namespace

void refuse_unread_settings(std::string_view command, const Analysis& trained,
                            std::span<const std::string> overrides, std::vector<std::string> unread,
                            std::span<const std::string> also_read) {
  if (overrides.empty()) return;
  unread.emplace_back("data.files");
  const Json before = analysis_json(trained), after = overridden(before, overrides);
  const auto is_changed = [&](const std::string& key) {
    return before.value(pointer_to(key), Json()) != after.value(pointer_to(key), Json());
  };
  for (const auto& key : unread) {
    if (!is_changed(key)) continue;
    throw InputError("setting '{}' has no effect, as `{}` does not read it; leave it out", key,
                     command);
  }
  const auto read = names_read(after, unread, also_read);
  const Json definitions = after.value("define", Json::object());
  for (const auto& [name, text] : definitions.items()) {
    if (!is_changed("define." + name) || std::ranges::count(read, name) > 0) continue;
    const auto near = nearest(name, read);
    throw InputError(
        "setting 'define.{}' has no effect, as no expression that `{}` reads names it{}", name,
        command, near ? "; did you mean '" + *near + "'?" : "");
  }
}

}  // namespace unsmear
