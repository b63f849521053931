#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "unsmear/base/errors.hpp"
#include "unsmear/base/json.hpp"
#include "unsmear/base/text.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// How cards and models spell an enumeration, in the order of its values.
template <class Enum>
const std::vector<std::string>& spellings();
template <>
const std::vector<std::string>& spellings<Task>();
template <>
const std::vector<std::string>& spellings<Unit>();
template <>
const std::vector<std::string>& spellings<MemberOrder>();
template <>
const std::vector<std::string>& spellings<MemberEncoding>();
template <>
const std::vector<std::string>& spellings<Activation>();
template <>
const std::vector<std::string>& spellings<Coupling>();
template <>
const std::vector<std::string>& spellings<SplineKind>();
template <>
const std::vector<std::string>& spellings<Split>();
template <>
const std::vector<std::string>& spellings<Optimiser>();
template <>
const std::vector<std::string>& spellings<Schedule>();
template <>
const std::vector<std::string>& spellings<Permutation>();
template <>
const std::vector<std::string>& spellings<NetworkMethod>();
template <>
const std::vector<std::string>& spellings<CoordinateKind>();
template <>
const std::vector<std::string>& spellings<WhiteningKind>();
template <>
const std::vector<std::string>& spellings<MmdKernel>();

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
  /// A list of strings, or a single one.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number(double least = -1e300, double most = 1e300) const;
  [[nodiscard]] std::size_t count(std::size_t least, std::size_t most) const;
  [[nodiscard]] std::vector<std::size_t> counts(std::size_t least, std::size_t most) const;
  /// [low, high], where "-inf" and "inf" leave a side open.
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

/// The form that `Setting::interval` reads.
Json interval_json(const std::array<double, 2>& interval);

/// Writes a setting, unless it is open.
template <class T>
void put(Json& table, const char* key, const std::optional<T>& value) {
  if (value) table[key] = *value;
}

}  // namespace unsmear
