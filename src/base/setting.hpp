#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"

namespace unsmear {

std::vector<std::string> split_words(std::string_view text);

/// Returns how cards and models spell the values of an enumeration. The enumeration declares that
/// beside itself, with one word for each value:
///
///     constexpr const char* spelled(Unit) { return "GeV MeV"; }
template <class Enum>
const std::vector<std::string>& spellings() {
  static const auto names = split_words(spelled(Enum{}));
  return names;
}

template <class Enum>
const std::string& spelling(Enum value) {
  return spellings<Enum>().at(static_cast<std::size_t>(value));
}

/// A value in a card or a model, with the path by which messages name it. Each accessor throws an
/// InputError where the value is not what it asks for.
class Setting {
 public:
  Setting(const Json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_table() const { return value_->is_object(); }

  [[nodiscard]] std::string text() const;
  /// Takes a list of strings, or a single one.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number(double min = -1e300, double max = 1e300) const;
  [[nodiscard]] std::size_t count(std::size_t min, std::size_t max) const;
  [[nodiscard]] std::vector<std::size_t> counts(std::size_t min, std::size_t max) const;
  /// Reads places in a row or list of `size`, each with room for `width` values.
  [[nodiscard]] std::vector<std::size_t> places(std::size_t size, std::size_t width = 1) const;
  /// Reads [low, high], where "-inf" and "inf" leave an end open.
  [[nodiscard]] std::array<double, 2> interval() const;
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& names) const;
  template <class Enum>
  [[nodiscard]] Enum choice() const {
    return static_cast<Enum>(choice(spellings<Enum>()));
  }

  [[nodiscard]] std::vector<Setting> list() const;
  [[nodiscard]] std::vector<std::pair<std::string, Setting>> entries() const;
  [[nodiscard]] std::optional<Setting> find(const std::string& key) const;
  [[nodiscard]] Setting operator[](const std::string& key) const;
  /// Refuses a table with any other key, and suggests the nearest.
  void allow(const std::vector<std::string>& keys) const;

  [[noreturn]] void refuse(std::string_view wanted) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const {
    return path_.empty() ? key : path_ + "." + key;
  }

  const Json* value_;
  std::string path_;
};

/// Throws InputError unless this part of a stored file is `sound`.
void require_sound(bool sound, const std::string& part);

/// Returns the form that `Setting::interval` reads.
Json interval_json(const std::array<double, 2>& interval);

/// Writes a setting, unless it is open.
template <class T>
void put(Json& table, const char* key, const std::optional<T>& value) {
  if (value) table[key] = *value;
}

}  // namespace unsmear
