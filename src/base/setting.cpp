#include "unsmear/base/setting.hpp"

#include <cmath>
#include <limits>
#include <ranges>

namespace unsmear {

void Setting::refuse(std::string_view wanted) const {
  throw InputError("{} is {:.80}; give {}", path_, json_text(*value_), wanted);
}

std::string Setting::text() const {
  if (!value_->is_string()) refuse("text in quotes");
  return value_->get<std::string>();
}

std::vector<std::string> Setting::texts() const {
  if (!value_->is_array()) return {text()};
  std::vector<std::string> all;
  for (const auto& item : list()) all.push_back(item.text());
  return all;
}

bool Setting::flag() const {
  if (!value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

double Setting::number(double min, double max) const {
  if (!value_->is_number()) refuse("a number");
  const auto value = value_->get<double>();
  if (!(value >= min && value <= max)) {
    refuse(formatted("a number from {} to {}", min, max));
  }
  return value;
}

std::size_t Setting::count(std::size_t min, std::size_t max) const {
  // A count may be written as 1e4.
  const double value = value_->is_number() ? value_->get<double>() : -1;
  if (!(value >= static_cast<double>(min) && value <= static_cast<double>(max)) ||
      value != std::floor(value)) {
    refuse(formatted("a whole number from {} to {}", min, max));
  }
  return value_->get<std::size_t>();
}

std::vector<std::size_t> Setting::counts(std::size_t min, std::size_t max) const {
  std::vector<std::size_t> all;
  for (const auto& item : list()) all.push_back(item.count(min, max));
  return all;
}

std::array<double, 2> Setting::interval() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!value_->is_array() || value_->size() != 2) refuse("two numbers, as in [0, 1] or [0, inf]");
  const auto ends = list();
  const double low = *ends[0].value_ == "-inf" ? -infinity : ends[0].number();
  const double high = *ends[1].value_ == "inf" ? infinity : ends[1].number();
  if (!(low < high)) refuse("the lower limit first");
  return {low, high};
}

std::vector<std::size_t> Setting::places(std::size_t size, std::size_t width) const {
  auto all = counts(0, size);
  require_sound(std::ranges::all_of(all, [&](std::size_t place) { return place + width <= size; }),
                path_);
  return all;
}

void require_sound(bool sound, const std::string& part) {
  if (!sound) throw InputError("it is damaged: {} does not fit the rest", part);
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

Json interval_json(const std::array<double, 2>& interval) {
  return {std::isinf(interval[0]) ? Json("-inf") : Json(interval[0]),
          std::isinf(interval[1]) ? Json("inf") : Json(interval[1])};
}

std::size_t Setting::choice(const std::vector<std::string>& names) const {
  const auto name = text();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError("{} is '{:.80}', which is unknown; {}", path_, name, suggest(name, names));
  }
  return found - names.begin();
}

std::vector<Setting> Setting::list() const {
  if (!value_->is_array()) refuse("a list in square brackets");
  std::vector<Setting> items;
  for (const auto& item : *value_) {
    items.emplace_back(item, formatted("{}[{}]", path_, items.size()));
  }
  return items;
}

std::vector<std::pair<std::string, Setting>> Setting::entries() const {
  if (!is_table()) refuse("a table");
  std::vector<std::pair<std::string, Setting>> all;
  for (const auto& [key, value] : value_->items()) {
    all.emplace_back(key, Setting(value, path_of(key)));
  }
  return all;
}

std::optional<Setting> Setting::find(const std::string& key) const {
  if (!is_table()) refuse("a table");
  const auto found = value_->find(key);
  if (found == value_->end()) return std::nullopt;
  return Setting(*found, path_of(key));
}

Setting Setting::operator[](const std::string& key) const {
  auto found = find(key);
  if (!found) throw InputError("{} is missing", path_of(key));
  return *found;
}

void Setting::allow(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      throw InputError("the key '{:.80}' is unknown; {}", value.path(), suggest(key, keys));
    }
  }
}

}  // namespace unsmear
