#pragma once

#include <span>
#include <tuple>

#include "unsmear/io/writer.hpp"

namespace unsmear::io {

/// A column of an output file.
struct OutputColumn {
  ColumnInfo info;
  /// A per-sample column of HDF5 has this many rows for each event. Other columns have 0.
  std::size_t samples = 0;
};

/// The numbers of one column for a run of rows.
struct StoredColumn {
  std::vector<std::byte> bytes;  ///< An array of the column's Storage.
  /// For jagged columns: row i holds the items offsets[i] to offsets[i + 1].
  std::vector<std::size_t> offsets;
};

inline auto fields(StoredColumn& column) { return std::tie(column.bytes, column.offsets); }

/// An open output file of one format. Destroying it without `close` throws nothing.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void write(std::size_t rows, std::span<const StoredColumn> columns) = 0;
  virtual void close() = 0;
};

struct SinkLayout {
  std::vector<OutputColumn> columns;
  std::map<std::string, std::string> provenance;
  std::map<std::string, std::vector<double>> axes;  ///< Only an HDF5 sink gets axes.
};

std::unique_ptr<Sink> create_hdf5(const std::filesystem::path& path, const SinkLayout& layout);
std::unique_ptr<Sink> create_root(const std::filesystem::path& path, const SinkLayout& layout);
std::unique_ptr<Sink> create_parquet(const std::filesystem::path& path, const SinkLayout& layout);
std::unique_ptr<Sink> create_csv(const std::filesystem::path& path, const SinkLayout& layout);

}  // namespace unsmear::io
