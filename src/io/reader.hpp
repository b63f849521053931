#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "unsmear/base/event_source.hpp"
#include "unsmear/expr/column.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// A column that a file holds but that cannot be read as numbers.
struct SkippedColumn {
  std::string name;
  std::string holds;  ///< Such as "text".
};

/// The events of one or more files, read once from first to last. Whatever is wrong with a file or
/// a request is an InputError. Use all readers and writers from one thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  /// Names, for a message, the first file as the user wrote it, and how many follow.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Names, for a message, the files that the last batch came from, each in quotes.
  [[nodiscard]] virtual std::string batch_files() const = 0;

  /// Returns the columns of the first file that holds events, each in the widest type that any file
  /// gives it. The other files need only those that are read.
  [[nodiscard]] virtual const ColumnSchema& schema() const = 0;
  [[nodiscard]] virtual const std::vector<SkippedColumn>& skipped() const = 0;

  /// Returns the column that `name` means, or null. In CSV and TSV, letter case and outer spaces do
  /// not count. A member of a ROOT object also answers to the name that uproot gives it.
  [[nodiscard]] virtual const ColumnInfo* find(std::string_view name) const = 0;

  /// Works as `find` does, but throws an InputError that suggests a name or says that it is not
  /// numbers.
  [[nodiscard]] virtual const ColumnInfo& column(std::string_view name) const = 0;

  /// Returns the unit of the momenta, where the format states one. Values are never converted.
  [[nodiscard]] virtual std::optional<Unit> unit() const = 0;

  /// Returns the number of events, where it is known without reading them. The datasets of an HDF5
  /// file may differ in length: then `columns` must agree, and with no `columns` it is not known.
  [[nodiscard]] virtual std::optional<std::int64_t> events(
      std::span<const std::string> columns = {}) = 0;

  /// Reads the next `max_events` events, keyed by the names asked for. Only the last batch is
  /// shorter, and after it come batches of no events. Only these columns are touched.
  [[nodiscard]] virtual Batch read(std::span<const std::string> columns,
                                   std::size_t max_events) = 0;
};

/// Opens sources that act as one sample. Each is `FILE` or `FILE:TREE`, where FILE may be a glob
/// and TREE may be `folder/tree;cycle`. The format follows from the content, else the extension.
std::unique_ptr<Reader> open_events(const EventSources& sources);

/// A source that is one file, with its tree where one is named, or else arrays.
struct SingleSource : EventSource {
  std::filesystem::path path;  ///< Empty for arrays.
  std::string tree;
};

/// Splits off the trees' names and expands the globs, in the order of reading. Throws InputError
/// for a missing file.
std::vector<SingleSource> expand_sources(const EventSources& sources);

/// Returns the files among those.
std::vector<std::filesystem::path> files_of(const EventSources& sources);

/// Returns the other files that hold some of a file's values, as those behind HDF5's virtual
/// datasets do.
std::vector<std::filesystem::path> files_behind(const std::filesystem::path& file);

/// Returns the trees and RNTuples of a ROOT file, as `FILE:TREE` takes them. Other formats have
/// none.
std::vector<std::string> trees_of(const std::filesystem::path& file);

}  // namespace unsmear
