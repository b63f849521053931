#pragma once

#include <map>
#include <stdexcept>

#include "unsmear/base/format.hpp"
#include "unsmear/io/reader.hpp"

namespace unsmear::io {

/// Says what is wrong with a file. The Reader or Writer that catches it adds the file's name.
template <class... Args>
[[noreturn]] void fail(std::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error(formatted(message, std::forward<Args>(args)...));
}

/// What a file says of itself before its events are read.
struct Contents {
  Schema schema;
  std::vector<SkippedColumn> skipped;
  /// Other names for columns, by their index. A name that occurs twice means neither.
  std::multimap<std::string, std::size_t, std::less<>> aliases;
  /// Whether names are matched as `loose` spells them.
  bool loose_names = false;
  std::optional<MomentumUnit> unit;

  [[nodiscard]] const ColumnInfo* find(std::string_view name) const;
  /// As `find`, but throws an InputError about `file`.
  [[nodiscard]] const ColumnInfo& column(std::string_view name, std::string_view file) const;
};

/// Without outer white space.
std::string_view trim(std::string_view text);

/// The first line of a library's message.
std::string_view first_line(std::string_view text);

/// The beginning of a file's text, in printable ASCII, to quote in a message.
std::string excerpt(std::string_view text);

/// In lower case and without outer white space.
std::string loose(std::string_view name);

/// A column of no events, with the width that `info` implies, and one offset if it is jagged.
Column empty_column(const ColumnInfo& info);

/// One file of one format. Columns are given by their index in the schema.
class EventFile {
 public:
  virtual ~EventFile() = default;

  [[nodiscard]] const Contents& contents() const { return contents_; }

  [[nodiscard]] virtual std::optional<std::int64_t> events(
      std::span<const std::size_t> columns) const = 0;

  /// Appends up to `most` further events to `into`, which has an entry for each of `columns` that
  /// began as `empty_column`. Only jagged columns get offsets. Returns how many; 0 is the end.
  virtual std::size_t read(std::span<const std::size_t> columns, std::size_t most,
                           std::span<Column> into) = 0;

 protected:
  Contents contents_;
};

/// With no `tree`, the file's only one.
std::unique_ptr<EventFile> open_root(const std::filesystem::path& path, const std::string& tree);
std::unique_ptr<EventFile> open_hdf5(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_parquet(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_lhe(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_hepmc(const std::filesystem::path& path);
std::unique_ptr<EventFile> open_csv(const std::filesystem::path& path);

std::vector<std::string> list_root_trees(const std::filesystem::path& path);

/// What the writers attach to a column of four-vectors, so that it is read back as one.
inline constexpr auto components_key = "components";
inline constexpr auto four_vector_components = "E,px,py,pz";

}  // namespace unsmear::io
