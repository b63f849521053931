#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/output_target.hpp"
#include "unsmear/expr/packed_column.hpp"

namespace unsmear {

/// What an output holds. With `per_sample` empty it is a plain table of events.
///
/// HDF5 stores per-event columns as (N, ...) and per-sample ones as (N, K, ...). ROOT, Parquet and
/// CSV have one row per sample, which repeats the per-event columns, and the indices `event` and
/// `sample`. Where the layout has a column of such a name, the index is `event_index` or
/// `sample_index`.
struct OutputLayout {
  ColumnSchema per_event;
  ColumnSchema per_sample;
  std::size_t samples = 1;  ///< K, the samples of each event.
  std::map<std::string, std::string> provenance;
  /// Per-sample columns that are the same for every event, such as the points of a scan. HDF5
  /// stores each once, as (K).
  std::map<std::string, std::vector<double>> axes;
};

/// Lets `pack` and `unpack` take a layout.
inline auto fields(OutputLayout& layout) {
  return std::tie(layout.per_event, layout.per_sample, layout.samples, layout.provenance,
                  layout.axes);
}

/// Throws InputError where what was unpacked does not fit together.
void check_unpacked(const OutputLayout& layout);

/// Writes a file that appears only on `finish`. A write that fails, as on a full disk, throws a
/// std::runtime_error that is not an InputError, and leaves an earlier file of that name as it was.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Adds `events.events` events. `samples` has K rows for each, event after event. A column of
  /// fixed shape needs that many numbers in each row, whatever its width and lists.
  virtual void write(const Batch& events, const Batch& samples) = 0;

  /// Adds the events that `pack_events` has packed for this layout. Throws InputError for other
  /// bytes.
  virtual void write_packed(std::string_view bytes) = 0;

  virtual void finish() = 0;
};

/// A file's format follows from the extension. Throws InputError for an unknown one, a path that
/// cannot be written or a layout that the format cannot hold.
std::unique_ptr<Writer> create_writer(const OutputTarget& output, OutputLayout layout);

/// Packs what `Writer::write` takes, with each number as it is stored, for any format and any
/// process.
std::string pack_events(const OutputLayout& layout, const Batch& events, const Batch& samples);

}  // namespace unsmear
