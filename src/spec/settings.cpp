#include "unsmear/spec/settings.hpp"

#include <cmath>
#include <limits>

namespace unsmear {

template <>
const std::vector<std::string>& spellings<Task>() {
  static const std::vector<std::string> names{"unfold", "measure", "fold", "generate", "tag"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Unit>() {
  static const std::vector<std::string> names{"GeV", "MeV"};
  return names;
}
template <>
const std::vector<std::string>& spellings<MemberOrder>() {
  static const std::vector<std::string> names{"given", "classifier"};
  return names;
}
template <>
const std::vector<std::string>& spellings<MemberEncoding>() {
  static const std::vector<std::string> names{"padded", "set"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Activation>() {
  static const std::vector<std::string> names{"none",  "relu",    "silu",    "leaky_relu",
                                              "prelu", "sigmoid", "softplus"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Coupling>() {
  static const std::vector<std::string> names{"affine", "spline", "affine_spline"};
  return names;
}
template <>
const std::vector<std::string>& spellings<SplineKind>() {
  static const std::vector<std::string> names{"rational_quadratic", "cubic"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Split>() {
  static const std::vector<std::string> names{"halves", "chain", "all_in_one", "real_nvp"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Optimiser>() {
  static const std::vector<std::string> names{"adam",     "soap",     "sgd",
                                              "momentum", "nesterov", "rmsprop"};
  return names;
}
template <>
const std::vector<std::string>& spellings<Schedule>() {
  static const std::vector<std::string> names{"linear", "step", "exponential", "plateau"};
  return names;
}

template <>
const std::vector<std::string>& spellings<Permutation>() {
  static const std::vector<std::string> names{"hard", "soft"};
  return names;
}
template <>
const std::vector<std::string>& spellings<NetworkMethod>() {
  static const std::vector<std::string> names{"flow", "inn", "gan", "naive_gan", "vae"};
  return names;
}
template <>
const std::vector<std::string>& spellings<CoordinateKind>() {
  static const std::vector<std::string> names{"physics", "cartesian"};
  return names;
}
template <>
const std::vector<std::string>& spellings<WhiteningKind>() {
  static const std::vector<std::string> names{"zca", "pca", "none"};
  return names;
}
template <>
const std::vector<std::string>& spellings<MmdKernel>() {
  static const std::vector<std::string> names{"breit_wigner", "gaussian"};
  return names;
}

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

double Setting::number(double least, double most) const {
  if (!value_->is_number()) refuse("a number");
  const auto value = value_->get<double>();
  if (!(value >= least && value <= most)) {
    refuse(formatted("a number from {} to {}", least, most));
  }
  return value;
}

std::size_t Setting::count(std::size_t least, std::size_t most) const {
  // A count may be written as 1e4.
  const double value = value_->is_number() ? value_->get<double>() : -1;
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most)) ||
      value != std::floor(value)) {
    refuse(formatted("a whole number from {} to {}", least, most));
  }
  return value_->get<std::size_t>();
}

std::vector<std::size_t> Setting::counts(std::size_t least, std::size_t most) const {
  std::vector<std::size_t> all;
  for (const auto& item : list()) all.push_back(item.count(least, most));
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
