#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "unsmear/io/numbers.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear {

/// A column whose numbers stay in their owner's array.
struct ArrayColumn {
  std::string name;
  io::Number type = io::Number::f64;
  const std::byte* data = nullptr;
  /// The first axis counts events, or with `offsets` the items of all their lists.
  std::vector<std::size_t> shape;
  std::vector<std::size_t> strides;  ///< The step along each axis, in bytes.
  /// In a list column, event i holds the items offsets[i] to offsets[i + 1]. Others have none.
  std::span<const std::int64_t> offsets;

  [[nodiscard]] std::size_t events() const {
    return offsets.empty() ? shape.at(0) : offsets.size() - 1;
  }
};

/// Events in memory, for an `EventSource`. The arrays must outlive this.
class EventArrays {
 public:
  /// Throws InputError where the columns differ in their number of events, or two share a name.
  /// Messages call the arrays `name`.
  EventArrays(const std::string& name, std::vector<ArrayColumn> columns,
              std::vector<SkippedColumn> skipped = {});

  [[nodiscard]] const std::vector<ArrayColumn>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<SkippedColumn>& skipped() const { return skipped_; }

 private:
  std::vector<ArrayColumn> columns_;
  std::vector<SkippedColumn> skipped_;
};

namespace io {
class EventFile;
std::unique_ptr<EventFile> open_memory(const EventArrays& events);
}  // namespace io

}  // namespace unsmear
