#pragma once

#include <map>
#include <set>
#include <stdexcept>

#include "unsmear/base/format.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear::io {

/// Says what is wrong with a file. The Reader or Writer that catches it adds the file's name.
template <class... Args>
[[noreturn]] void fail(std::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error(formatted(message, std::forward<Args>(args)...));
}

/// A file's columns and metadata, which are known before its events are read.
struct Contents {
  ColumnSchema schema;
  std::vector<SkippedColumn> skipped;
  /// Other names for columns, by their index. A name that occurs twice means neither.
  std::multimap<std::string, std::size_t, std::less<>> aliases;
  /// Whether names are matched as `loose` spells them.
  bool loose_names = false;
  std::optional<Unit> unit;
  /// The columns of the schema that hold only nulls, so that their type means nothing.
  std::set<std::string> valueless;
  std::string tree;   ///< The name of the tree or RNTuple.
  std::string blank;  ///< Why the file has not even an empty table, as in "it is empty".

  [[nodiscard]] const ColumnInfo* find(std::string_view name) const;
  /// Works as `find` does, but throws an InputError about `file`.
  [[nodiscard]] const ColumnInfo& column(std::string_view name, std::string_view file) const;

  /// Moves a column from the schema to `skipped`.
  void skip(std::size_t column, std::string holds);
};

/// Removes outer white space.
std::string_view trim(std::string_view text);

/// Returns the first line of a library's message.
std::string_view first_line(std::string_view text);

/// Returns the beginning of a file's text, in printable ASCII, to quote in a message.
std::string excerpt(std::string_view text);

/// Returns the name in lower case and without outer white space.
std::string loose(std::string_view name);

/// Returns a column of no events, with the width that `info` implies, and one offset if it is
/// jagged.
Column empty_column(const ColumnInfo& info);

/// One file of one format. Columns are given by their index in the schema.
class EventFile {
 public:
  virtual ~EventFile() = default;

  [[nodiscard]] const Contents& contents() const { return contents_; }

  /// Returns the number of events, where it is known without reading them. With no columns, 0 says
  /// that the file is empty.
  [[nodiscard]] virtual std::optional<std::int64_t> events(
      std::span<const std::size_t> /*columns*/) const {
    return total_;
  }

  /// Appends up to `most` further events to `into`, which has an entry for each of `columns` that
  /// began as `empty_column`. Only jagged columns get offsets. Returns how many; 0 is the end.
  virtual std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                           std::span<Column> into) = 0;

 protected:
  Contents contents_;
  std::optional<std::int64_t> total_;  ///< The number of events, if all columns have one length.
};

/// Returns a file without events or columns, as a job may leave that has selected nothing.
std::unique_ptr<EventFile> open_blank(std::string reason);

/// Adds a column of four-vectors wherever the members of a TLorentzVector, a
/// ROOT::Math::LorentzVector or a vector of Python's `vector` package are columns. `file` must
/// allow a column to be asked for twice.
std::unique_ptr<EventFile> with_four_vectors(std::unique_ptr<EventFile> file);

/// Opens `tree`, or with none the file's only one.
std::unique_ptr<EventFile> open_root(const std::filesystem::path& path, const std::string& tree);
std::unique_ptr<EventFile> open_hdf5(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_parquet(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_lhe(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_hepmc(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_csv(const std::filesystem::path& path);

std::vector<std::string> list_root_trees(const std::filesystem::path& path);
std::vector<std::filesystem::path> list_hdf5_parts(const std::filesystem::path& path);

using Provenance = std::map<std::string, std::string>;
Provenance root_provenance(const std::filesystem::path& path);
Provenance hdf5_provenance(const std::filesystem::path& path);
Provenance parquet_provenance(const std::filesystem::path& path);

/// The writers mark a column of four-vectors with this key, so that it is read back as one.
inline constexpr auto components_key = "components";
inline constexpr auto four_vector_components = "E,px,py,pz";

}  // namespace unsmear::io
