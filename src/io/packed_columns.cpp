#include "unsmear/io/packed_columns.hpp"

namespace unsmear {

void check_unpacked(const OutputLayout& layout) {
  // Below this, no size in bytes overflows.
  constexpr double most_numbers = 1e9;
  for (const auto* schema : {&layout.per_event, &layout.per_sample}) {
    for (const auto& info : *schema) {
      double numbers = schema == &layout.per_sample ? static_cast<double>(layout.samples) : 1;
      for (const auto length : info.shape) numbers *= static_cast<double>(length);
      require_intact(info.storage >= Storage::float32 && info.storage <= Storage::nullable_uint64 &&
                     numbers >= 1 && numbers <= most_numbers);
    }
  }
  for (const auto& [name, values] : layout.axes) require_intact(values.size() == layout.samples);
}

}  // namespace unsmear
