#include "unsmear/io/writer.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <set>
#include <system_error>

#include "unsmear/base/bytes.hpp"
#include "unsmear/base/errors.hpp"
#include "unsmear/base/output_file.hpp"
#include "unsmear/io/event_file.hpp"
#include "unsmear/io/memory.hpp"
#include "unsmear/io/numbers.hpp"
#include "unsmear/io/silence.hpp"
#include "unsmear/io/sink.hpp"

namespace unsmear {
namespace io {
namespace {

struct SinkKind {
  std::function<std::unique_ptr<Sink>(const std::filesystem::path&, const SinkLayout&)> create;
  bool has_sample_axis = false;  ///< Otherwise each sample is a row.
  bool has_nulls = false;        ///< Otherwise nullable integers become doubles.
};

SinkKind sink_for(const OutputTarget& output) {
  const auto& path = output.path;
  if (output.arrays) {
    return {[&](const auto&, const SinkLayout& layout) {
              return create_in_memory(output.arrays, layout);
            },
            true};
  }
  const auto extension = loose(path.extension().string());
  if (extension == ".h5" || extension == ".hdf5") return {create_hdf5, true};
  if (extension == ".root") return {create_root};
  if (extension == ".parquet") return {.create = create_parquet, .has_nulls = true};
  if (extension == ".csv") return {.create = create_csv, .has_nulls = true};
  throw InputError("cannot write '{}': end its name with .h5, .root, .parquet or .csv",
                   path.string());
}

/// Returns the column `info` of a batch, checked against its declared shape.
StoredColumn store(const Batch& batch, const ColumnInfo& info, std::size_t rows) {
  const auto found = batch.columns.find(info.name);
  if (found == batch.columns.end()) {
    throw std::invalid_argument(formatted("the batch has no column '{}'", info.name));
  }
  const auto& column = found->second;
  const auto numbers = product(info.shape);
  bool fits = info.jagged ? column.events() == rows : column.values.size() == rows * numbers;
  StoredColumn result{.bytes = stored(column, info)};
  if (info.jagged) result.offsets.push_back(0);
  for (std::size_t row = 0; row < rows && fits && column.events() == rows; ++row) {
    const auto here = column.count(row) * column.width;
    fits = info.jagged ? here % numbers == 0 : here == numbers;
    if (info.jagged) result.offsets.push_back(result.offsets.back() + here / numbers);
  }
  if (!fits) {
    throw std::invalid_argument(formatted("column '{}' is not of its shape", info.name));
  }
  return result;
}

/// Returns the per-event columns, and then the per-sample ones.
std::vector<StoredColumn> store(const OutputLayout& layout, const Batch& events,
                                const Batch& samples) {
  std::vector<StoredColumn> columns;
  if (events.events == 0) return columns;
  columns.reserve(layout.per_event.size() + layout.per_sample.size());
  for (const auto& info : layout.per_event) columns.push_back(store(events, info, events.events));
  for (const auto& info : layout.per_sample) {
    columns.push_back(store(samples, info, events.events * layout.samples));
  }
  return columns;
}

bool holds(const StoredColumn& column, const ColumnInfo& info, std::size_t rows) {
  const auto& [bytes, offsets] = column;
  if (info.jagged &&
      (offsets.size() != rows + 1 || offsets[0] != 0 || !std::ranges::is_sorted(offsets)))
    return false;
  const auto item = product(info.shape) * size_of(info.storage);
  return (info.jagged || offsets.empty()) &&
         bytes.size() == item * (info.jagged ? offsets.back() : rows) &&
         (offsets.empty() || item == 0 || offsets.back() <= bytes.size());
}

/// Repeats each row `times` times.
StoredColumn repeat(const StoredColumn& column, const ColumnInfo& info, std::size_t rows,
                    std::size_t times) {
  const auto item = product(info.shape) * size_of(info.storage);
  StoredColumn result;
  result.bytes.reserve(column.bytes.size() * times);
  if (info.jagged) result.offsets.push_back(0);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto* from = column.bytes.data() + item * (info.jagged ? column.offsets[row] : row);
    const auto items = info.jagged ? column.offsets[row + 1] - column.offsets[row] : 1;
    for (std::size_t i = 0; i < times; ++i) {
      result.bytes.insert(result.bytes.end(), from, from + items * item);
      if (info.jagged) result.offsets.push_back(result.offsets.back() + items);
    }
  }
  return result;
}

template <class T>
StoredColumn numbered(std::size_t rows, const auto& number_of) {
  StoredColumn column{std::vector<std::byte>(rows * sizeof(T))};
  auto* const to = reinterpret_cast<T*>(column.bytes.data());
  for (std::size_t row = 0; row < rows; ++row) to[row] = static_cast<T>(number_of(row));
  return column;
}

class FileWriter final : public Writer {
 public:
  FileWriter(const std::filesystem::path& path, OutputLayout layout, const SinkKind& kind)
      : layout_(std::move(layout)),
        row_per_sample_(!kind.has_sample_axis && !layout_.per_sample.empty()),
        file_(path) {
    SinkLayout sink_layout{columns(), layout_.provenance};
    for (std::size_t i = 0; i < sink_layout.columns.size() && !kind.has_nulls; ++i) {
      auto& info = sink_layout.columns[i].info;
      if (!is_nullable(info.storage)) continue;
      info.storage = Storage::float64;
      without_nulls_.emplace_back(i, info);
    }
    if (!row_per_sample_) sink_layout.axes = layout_.axes;
    writing([&] { sink_ = kind.create(file_.temporary(), sink_layout); });
  }

  ~FileWriter() override {
    const Silence silence;
    sink_.reset();
  }

  void write(const Batch& events, const Batch& samples) override {
    add(events.events, in_context(formatted("cannot write '{}'", file_.path().string()),
                                  [&] { return store(layout_, events, samples); }));
  }

  void write_packed(std::string_view bytes) override {
    std::size_t events = 0;
    std::vector<StoredColumn> columns;
    unpack(bytes, events, columns);
    if (events == 0) return;
    require_intact(events <= bytes.size() &&
                   columns.size() == layout_.per_event.size() + layout_.per_sample.size());
    auto column = columns.begin();
    for (const auto& info : layout_.per_event) require_intact(holds(*column++, info, events));
    for (const auto& info : layout_.per_sample) {
      require_intact(holds(*column++, info, events * layout_.samples));
    }
    add(events, std::move(columns));
  }

  void finish() override {
    if (!sink_) throw std::logic_error("the output is closed");
    writing([&] {
      sink_->close();
      sink_.reset();
    });
    file_.commit();
  }

 private:
  void add(std::size_t events, std::vector<StoredColumn> columns) {
    if (!sink_) throw std::logic_error("the output is closed");
    if (events == 0) return;
    const auto sample_rows = events * layout_.samples;
    if (row_per_sample_) {
      for (std::size_t i = 0; i < layout_.per_event.size(); ++i) {
        columns[i] = repeat(columns[i], layout_.per_event[i], events, layout_.samples);
      }
      for (const auto& [name, values] : layout_.axes) {
        const ColumnInfo whole{.shape = {values.size()}};
        columns.push_back(repeat({stored({.values = values}, whole)}, whole, 1, events));
      }
      const auto event = [&](std::size_t row) { return written_ + row / layout_.samples; };
      const auto sample = [&](std::size_t row) { return row % layout_.samples; };
      columns.insert(columns.begin(), numbered<std::int32_t>(sample_rows, sample));
      columns.insert(columns.begin(), numbered<std::int64_t>(sample_rows, event));
    }
    writing([&] {
      for (const auto& [i, info] : without_nulls_) {
        columns[i].bytes = nulls_as_nans(columns[i].bytes, info);
      }
      sink_->write(row_per_sample_ ? sample_rows : events, columns);
    });
    written_ += events;
  }

  std::vector<OutputColumn> columns() const {
    if (layout_.samples == 0) throw InputError("an output needs at least one sample of each event");
    std::vector<OutputColumn> columns;
    for (const auto& info : layout_.per_event) columns.push_back({info});
    for (const auto& info : layout_.per_sample) {
      columns.push_back({info, row_per_sample_ ? 0 : layout_.samples});
    }
    for (const auto& [name, values] : layout_.axes) columns.push_back({{name}});
    std::set<std::string> names;
    for (const auto& column : columns) {
      if (!names.insert(column.info.name).second) {
        throw InputError("cannot write '{}': it would have two columns named '{}'",
                         file_.path().string(), column.info.name);
      }
    }
    if (!row_per_sample_) columns.resize(columns.size() - layout_.axes.size());
    if (names.empty()) {
      throw InputError("cannot write '{}': there are no columns", file_.path().string());
    }
    if (row_per_sample_) {
      const auto index = [&](std::string name, Storage storage) {
        while (names.contains(name)) name += "_index";
        return OutputColumn{{.name = name, .storage = storage}};
      };
      columns.insert(columns.begin(),
                     {index("event", Storage::int64), index("sample", Storage::int32)});
    }
    return columns;
  }

  /// After a failure the sink is gone, so that `finish` cannot publish a file with a hole.
  void writing(const std::function<void()>& action) {
    const Silence silence;
    errno = 0;
    try {
      action();
    } catch (const InputError& error) {
      sink_.reset();
      throw InputError("cannot write '{}': {}", file_.path().string(), error.what());
    } catch (const std::exception& error) {
      const int cause = errno;
      sink_.reset();
      const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
      fail("cannot write '{}': {}", file_.path().string(),
           full ? std::generic_category().message(cause) : error.what());
    }
  }

  OutputLayout layout_;
  bool row_per_sample_;
  OutputFile file_;
  std::unique_ptr<Sink> sink_;
  /// The nullable columns that the sink gets as doubles, with their places among its columns.
  std::vector<std::pair<std::size_t, ColumnInfo>> without_nulls_;
  std::size_t written_ = 0;
};

}  // namespace
}  // namespace io

void check_unpacked(const OutputLayout& layout) {
  // Below this, no size in bytes overflows.
  constexpr double max_numbers = 1e9;
  for (const auto* schema : {&layout.per_event, &layout.per_sample}) {
    for (const auto& info : *schema) {
      double numbers = schema == &layout.per_sample ? static_cast<double>(layout.samples) : 1;
      for (const auto length : info.shape) numbers *= static_cast<double>(length);
      require_intact(info.storage >= Storage::float32 && info.storage <= Storage::nullable_uint64 &&
                     numbers >= 1 && numbers <= max_numbers);
    }
  }
  for (const auto& [name, values] : layout.axes) require_intact(values.size() == layout.samples);
}

std::string pack_events(const OutputLayout& layout, const Batch& events, const Batch& samples) {
  return pack(events.events, io::store(layout, events, samples));
}

std::unique_ptr<Writer> create_writer(const OutputTarget& output, OutputLayout layout) {
  return std::make_unique<io::FileWriter>(output.path, std::move(layout), io::sink_for(output));
}

}  // namespace unsmear
