#pragma once

#include "unsmear/expr/packed_column.hpp"
#include "unsmear/io/writer.hpp"

// Lets `pack` and `unpack` take an output's columns, and its layout.

namespace unsmear {

inline auto fields(OutputLayout& layout) {
  return std::tie(layout.per_event, layout.per_sample, layout.samples, layout.provenance,
                  layout.axes);
}

/// Throws InputError where what was unpacked does not fit together.
void check_unpacked(const OutputLayout& layout);

}  // namespace unsmear
