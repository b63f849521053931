#pragma once

#include "unsmear/base/bytes.hpp"
#include "unsmear/io/writer.hpp"

// Lets `pack` and `unpack` take columns and layouts.

namespace unsmear {

inline auto fields(Column& column) {
  return std::tie(column.values, column.width, column.offsets, column.integers);
}
inline auto fields(Batch& batch) { return std::tie(batch.events, batch.columns); }
inline auto fields(ColumnInfo& info) {
  return std::tie(info.name, info.storage, info.jagged, info.shape, info.four_vectors);
}
inline auto fields(OutputLayout& layout) {
  return std::tie(layout.per_event, layout.per_sample, layout.samples, layout.provenance,
                  layout.axes);
}

/// These throw InputError where what was unpacked does not fit together.
void check_unpacked(const Batch& batch);
void check_unpacked(const OutputLayout& layout);

}  // namespace unsmear
