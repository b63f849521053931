#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace unsmear {

/// One quantity for a run of events. Each event has one item, or a list of items. An item is a
/// number, or several: an item of width 4 is read as a four-vector.
///
/// A file's array of shape (N) has one item of width 1 for each event, (N, a) a list of a items of
/// width 1, and (N, a, b, ...) a list of a items of width b × ....
struct Column {
  std::vector<double> values;  ///< Item after item.
  std::size_t width = 1;
  /// In a list column, event i holds the items offsets[i] to offsets[i + 1]. Others have none.
  std::vector<std::size_t> offsets;
  /// For integers, `values` again without rounding; unsigned ones keep their bit pattern. It is
  /// empty for real numbers and for anything computed. A null is 0 here, and NaN in `values`.
  std::vector<std::int64_t> integers;

  [[nodiscard]] bool is_list() const { return !offsets.empty(); }
  [[nodiscard]] std::size_t items() const { return values.size() / width; }
  [[nodiscard]] std::size_t events() const { return is_list() ? offsets.size() - 1 : items(); }
  /// Returns the index of an event's first item.
  [[nodiscard]] std::size_t first(std::size_t event) const {
    return is_list() ? offsets[event] : event;
  }
  [[nodiscard]] std::size_t count(std::size_t event) const {
    return first(event + 1) - first(event);
  }
  /// Returns all the numbers of one event.
  [[nodiscard]] std::span<const double> event(std::size_t index) const {
    return {values.data() + first(index) * width, count(index) * width};
  }

  /// Returns lists that all have `length` items.
  static Column lists(std::vector<double> values, std::size_t length, std::size_t width = 1);

  /// Returns the given events, in the given order; they may repeat.
  [[nodiscard]] Column take(std::span<const std::size_t> events) const;

  /// Adds the events of a column of the same form. An empty column takes the other's form.
  void append(const Column& other);
};

/// Named columns of the same events.
struct Batch {
  std::size_t events = 0;
  std::map<std::string, Column, std::less<>> columns;

  [[nodiscard]] Batch take(std::span<const std::size_t> rows) const;
  void append(const Batch& other);
};

/// How a file stores a column's numbers. Booleans and narrow integers count as int32. The nullable
/// types are integers of which some are missing.
enum class Storage { float32, float64, int32, int64, uint64, nullable_int64, nullable_uint64 };

/// What a file says of a column before it is read.
struct ColumnInfo {
  std::string name;
  Storage storage = Storage::float64;
  /// Whether the length of the lists differs between events. Then `shape` is that of one item.
  bool jagged = false;
  /// The shape of one event's entry: {} for a number, {4, 4} for four particles.
  std::vector<std::size_t> shape;
  /// The file's own types say that each item is a four-vector, which is read as (E, px, py, pz).
  /// Then `shape` is {4}, and a column that is not jagged has one item of width 4 for each event.
  bool four_vectors = false;

  bool operator==(const ColumnInfo&) const = default;
};

using ColumnSchema = std::vector<ColumnInfo>;

}  // namespace unsmear
