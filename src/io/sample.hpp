#pragma once

#include "unsmear/io/source.hpp"

namespace unsmear::io {

/// What the files of a sample have in common. It is found by opening each of them once, so that a
/// bad file is refused before hours are spent on those before it.
class Sample {
 public:
  /// A file that holds events.
  struct Part {
    SingleSource source;
    /// Empty if unknown, or if it depends on the columns read.
    std::optional<std::int64_t> events;
  };

  /// Leaves the first part's file in `first`, still unread. Throws InputError where the files
  /// differ in their unit, or in the name of their only tree.
  Sample(const std::vector<SingleSource>& sources, std::unique_ptr<EventFile>& first);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  /// Returns the first part's columns, each in the widest type that any part gives it.
  [[nodiscard]] const Contents& contents() const { return contents_; }

  /// Finds a column, or throws as `Contents::column` does.
  [[nodiscard]] const ColumnInfo& column(std::string_view name) const {
    return contents_.column(name, name_);
  }

  /// Throws InputError where some part lacks one of the sample's columns, or has another shape.
  void require_everywhere(const ColumnInfo& column) const;

  /// Returns the index of one of the sample's columns in a part's file. Throws as
  /// `require_everywhere`.
  std::size_t locate(const ColumnInfo& column, const EventFile& file,
                     const SingleSource& source) const;

  /// Gives the sample's type to the values that a file with the type `stored` has just added.
  /// Throws where that would change one.
  void widen(const ColumnInfo& column, Storage stored, Column& values) const;

 private:
  /// How the parts hold one column. Each optional is the index of the first part that fits it.
  struct Usage {
    std::optional<std::size_t> shaped;  ///< A part that has rows, and so decides the shape.
    std::optional<std::size_t> misfit;  ///< A part that lacks the column, or has another shape.
    std::optional<std::size_t> real;    ///< A part that holds real numbers.
    std::vector<std::size_t> signed_parts;
    bool has_values = false, has_nulls = false;
  };

  void add_part(const SingleSource& source, const EventFile& file);
  void add_column(std::size_t index, const EventFile& file);
  void settle_types();
  [[nodiscard]] bool has_negatives(std::size_t index) const;
  [[nodiscard]] const Usage& usage_of(const ColumnInfo& column) const {
    return usages_[&column - contents_.schema.data()];
  }

  std::vector<Part> parts_;
  Contents contents_;
  std::string name_;         ///< The name of the file that gave `contents_`.
  std::string unit_source_;  ///< The first file that states a unit.
  std::string tree_source_;  ///< The first file whose tree was not named.
  std::vector<Usage> usages_;
};

}  // namespace unsmear::io
