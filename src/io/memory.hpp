#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "unsmear/io/event_file.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/sink.hpp"

// Arrays in memory, which a job reads and writes in place of files.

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

  [[nodiscard]] std::unique_ptr<io::EventFile> open() const;

 private:
  std::vector<ArrayColumn> columns_;
  std::vector<SkippedColumn> skipped_;
};

/// Bytes that grow by `realloc`, which moves a large block without copying it.
class GrowingBytes {
 public:
  void append(std::span<const std::byte> more);
  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0, room_ = 0;
};

/// An output's columns, in the shapes that HDF5 would give them.
struct OutputArrays {
  struct Array {
    GrowingBytes bytes;  ///< The numbers, in the column's Storage type.
    /// For jagged columns: row i holds the items offsets[i] to offsets[i + 1].
    std::vector<std::size_t> offsets{0};
  };

  io::SinkLayout layout;
  std::size_t events = 0;
  std::vector<Array> arrays;  ///< One for each of the layout's columns.
};

namespace io {
/// Returns a sink that fills `arrays` when it is closed.
std::unique_ptr<Sink> create_in_memory(std::shared_ptr<OutputArrays> arrays,
                                       const SinkLayout& layout);
}  // namespace io

}  // namespace unsmear
