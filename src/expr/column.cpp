#include "unsmear/expr/column.hpp"

#include <cassert>

namespace unsmear {

Column Column::lists(std::vector<double> values, std::size_t length, std::size_t width) {
  Column column{.values = std::move(values), .width = width};
  column.offsets.resize(column.items() / length + 1);
  for (std::size_t i = 0; i < column.offsets.size(); ++i) column.offsets[i] = i * length;
  return column;
}

Column Column::take(std::span<const std::size_t> events) const {
  Column result{.width = width};
  if (is_list()) result.offsets.push_back(0);
  for (const auto index : events) {
    const auto from = static_cast<std::ptrdiff_t>(first(index) * width);
    const auto to = static_cast<std::ptrdiff_t>(first(index + 1) * width);
    result.values.insert(result.values.end(), values.begin() + from, values.begin() + to);
    if (!integers.empty()) {
      result.integers.insert(result.integers.end(), integers.begin() + from, integers.begin() + to);
    }
    if (is_list()) result.offsets.push_back(result.items());
  }
  return result;
}

void Column::append(const Column& other) {
  if (events() == 0) {
    *this = other;
    return;
  }
  assert(width == other.width && is_list() == other.is_list());
  const auto before = items();
  for (std::size_t i = 1; i < other.offsets.size(); ++i) {
    offsets.push_back(before + other.offsets[i]);
  }
  values.insert(values.end(), other.values.begin(), other.values.end());
  integers.insert(integers.end(), other.integers.begin(), other.integers.end());
  if (integers.size() != values.size()) integers.clear();
}

Batch Batch::take(std::span<const std::size_t> rows) const {
  Batch result{.events = rows.size()};
  for (const auto& [name, column] : columns) result.columns[name] = column.take(rows);
  return result;
}

void Batch::append(const Batch& other) {
  events += other.events;
  for (const auto& [name, column] : other.columns) columns[name].append(column);
}

}  // namespace unsmear
