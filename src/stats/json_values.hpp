#pragma once

#include <optional>
#include <vector>

#include "unsmear/base/json.hpp"
#include "unsmear/stats/weighted.hpp"

// The forms that all reports' JSON files share.
namespace unsmear {

inline Json json_of(double number) { return number; }

inline Json json_of(const Estimate& estimate) {
  return {{"value", estimate.value}, {"error", estimate.error}};
}

/// An empty value becomes null.
template <class T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

template <class T>
Json json_of(const std::vector<T>& values) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(json_of(value));
  return list;
}

}  // namespace unsmear
