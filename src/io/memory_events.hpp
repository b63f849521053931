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
  std::vector<std::size_t> strides;  ///< In bytes, for each axis.
  /// For lists: event i holds the items offsets[i] to offsets[i + 1]. Otherwise empty.
  std::span<const std::int64_t> offsets;

  [[nodiscard]] std::size_t events() const {
    return offsets.empty() ? shape.at(0) : offsets.size() - 1;
  }
};

/// While it lives, its `name` is a source of events, wherever a file may be one. The arrays must
/// outlive it, and it the readers of that source.
class MemoryEvents {
 public:
  /// `name` is in angle brackets, as in "<data>". Throws InputError where the columns differ in
  /// their number of events, or two share a name.
  MemoryEvents(std::string name, std::vector<ArrayColumn> columns,
               std::vector<SkippedColumn> skipped = {});
  ~MemoryEvents();
  MemoryEvents(const MemoryEvents&) = delete;
  MemoryEvents& operator=(const MemoryEvents&) = delete;

  /// The living one of that name, or null.
  static const MemoryEvents* find(const std::string& name);

  [[nodiscard]] const std::vector<ArrayColumn>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<SkippedColumn>& skipped() const { return skipped_; }

 private:
  std::string name_;
  std::vector<ArrayColumn> columns_;
  std::vector<SkippedColumn> skipped_;
};

namespace io {
class EventFile;
std::unique_ptr<EventFile> open_memory(const MemoryEvents& events);
}  // namespace io

}  // namespace unsmear
