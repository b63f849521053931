#pragma once

#include <algorithm>

#include "unsmear/base/bytes.hpp"
#include "unsmear/expr/column.hpp"

// Lets `pack` and `unpack` take columns.

namespace unsmear {

inline auto fields(Column& column) {
  return std::tie(column.values, column.width, column.offsets, column.integers);
}
inline auto fields(Batch& batch) { return std::tie(batch.events, batch.columns); }
inline auto fields(ColumnInfo& info) {
  return std::tie(info.name, info.storage, info.jagged, info.shape, info.four_vectors);
}

/// Throws InputError where what was unpacked does not fit together.
inline void check_unpacked(const Batch& batch) {
  for (const auto& [name, column] : batch.columns) {
    require_intact(column.width > 0 && column.events() == batch.events &&
                   std::ranges::is_sorted(column.offsets) &&
                   column.first(batch.events) == column.items() &&
                   (column.integers.empty() || column.integers.size() == column.values.size()));
  }
}

}  // namespace unsmear
