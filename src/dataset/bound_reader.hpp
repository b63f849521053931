#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "unsmear/expr/binding.hpp"
#include "unsmear/io/reader.hpp"
#include "unsmear/spec/analysis.hpp"

namespace unsmear {

/// How many events are read at a time, where nothing asks for fewer.
inline constexpr std::size_t chunk_events = 1 << 15;

/// Holds the open files, and reads the columns that its bound expressions need.
class BoundReader {
 public:
  /// A column that every file seems to have: uniform in (0, 1), and a function of the event's row.
  static constexpr const char* random_column = "(random)";

  /// Opens the files. Their unit is `unit`, or else the one that they state, or else GeV.
  BoundReader(const EventSources& sources, std::optional<Unit> unit,
              std::span<const NamedExpression> definitions);

  [[nodiscard]] Reader& reader() const { return *reader_; }
  [[nodiscard]] Unit unit() const { return unit_; }

  /// Lets later expressions use these objects by name.
  void define(std::span<const ObjectSpec> objects);

  /// Binds an expression with particles in GeV. `where` names the setting in messages.
  Expression bind(const std::string& where, const std::string& text) {
    return read_for(where, [&] { return binder_.bind(text); });
  }
  /// Binds an attribute of the object that comes `from` this expression.
  Expression bind_attribute(const std::string& where, const std::string& from,
                            const std::string& text) {
    return read_for(where, [&] { return binder_.bind_attribute(from, text); });
  }
  /// Binds an expression with particles in the files' own unit.
  Expression bind_as_stored(const std::string& where, const std::string& text) {
    return read_for(where, [&] { return unscaled_.bind(text); });
  }
  /// Binds as `bind_as_stored` does, but does not have the expression's columns read.
  [[nodiscard]] Expression bind_unscaled(const std::string& text) const {
    return unscaled_.bind(text);
  }
  /// Reads a column as it is, under its name in the schema.
  const ColumnInfo& use(const std::string& column);

  [[nodiscard]] std::optional<std::int64_t> events() const { return reader_->events(columns_); }
  [[nodiscard]] Batch read(std::size_t events);
  /// Names, for a message, the files of the last batch, and then the setting `where`.
  [[nodiscard]] std::string in_batch(const std::string& where) const {
    return reader_->batch_files() + ": " + where;
  }

 private:
  /// Returns what `bind` gives, and has its columns read.
  Expression read_for(const std::string& where, const std::function<Expression()>& bind);
  [[nodiscard]] Binder binder(double scale, std::span<const NamedExpression> definitions) const;

  std::unique_ptr<Reader> reader_;
  Unit unit_;
  Binder binder_, unscaled_;
  std::vector<std::string> columns_;
  bool draws_ = false;
  std::size_t row_ = 0;
};

}  // namespace unsmear
